//! A stand-in's metadata. What its sizes leave open follows the proportions of the catalogue's
//! model of that architecture.

use headroom_gguf::{Metadata, Value};

use super::StandIn;

impl StandIn {
    pub(super) fn metadata(&self, mut metadata: Metadata) -> Metadata {
        let sizes = [
            ("context_length", 32768),
            ("block_count", self.layers),
            ("embedding_length", self.width),
            ("feed_forward_length", self.hidden),
            ("attention.head_count", self.heads),
            ("attention.head_count_kv", self.kv_heads),
            ("attention.key_length", self.head_dim),
        ];
        metadata.insert("general.architecture", self.architecture);
        for (key, value) in sizes.into_iter().map(number).chain(self.particular_keys()) {
            metadata.insert(format!("{}.{key}", self.architecture), value);
        }
        metadata
    }

    fn particular_keys(&self) -> Vec<(&'static str, Value)> {
        let Self { layers, width, head_dim, .. } = *self;
        let by_layer = |of: &dyn Fn(u32) -> u32| (0..layers).map(of).collect::<Vec<_>>().into();
        let is_global =
            |layer| (layer + 1) * self.global_layers / layers > layer * self.global_layers / layers;
        let window = number(("attention.sliding_window", self.window));
        let hybrid = || {
            (
                "attention.head_count_kv",
                by_layer(&|layer| u32::from(is_global(layer)) * self.kv_heads),
            )
        };
        let scan = |inner: u32, state, groups| {
            let keys = [
                ("ssm.conv_kernel", 4),
                ("ssm.inner_size", inner),
                ("ssm.state_size", state),
                ("ssm.time_step_rank", inner / (head_dim / 2)),
                ("ssm.group_count", groups),
            ];
            keys.map(number).to_vec()
        };
        match self.architecture {
            "mistral3" => vec![
                ("rope.scaling.type", "yarn".into()),
                ("rope.scaling.factor", 16f32.into()),
                number(("rope.scaling.original_context_length", self.window.max(1))),
                ("attention.temperature_scale", 0.1f32.into()),
            ],
            "gemma3" => vec![window],
            "gemma4" => {
                let is_shared = |layer| layer + self.shared_layers >= layers;
                vec![
                    window,
                    (
                        "attention.sliding_window_pattern",
                        by_layer(&|layer| (!is_global(layer)).into()),
                    ),
                    (
                        "feed_forward_length",
                        by_layer(&|layer| self.hidden / if is_shared(layer) { 1 } else { 2 }),
                    ),
                    number(("attention.shared_kv_layers", self.shared_layers)),
                    number(("attention.key_length_swa", head_dim / 2)),
                    number(("embedding_length_per_layer_input", 256)),
                    ("final_logit_softcapping", 30f32.into()),
                ]
            }
            "lfm2" => vec![hybrid(), number(("shortconv.l_cache", 3))],
            "granitehybrid" => {
                let own = vec![
                    hybrid(),
                    ("rope.scaling.finetuned", false.into()),
                    ("embedding_scale", 12f32.into()),
                    ("residual_scale", 0.22f32.into()),
                    ("logit_scale", 6f32.into()),
                ];
                [own, scan(2 * width, head_dim, 1)].concat()
            }
            "qwen35" => {
                let own = vec![
                    number(("full_attention_interval", layers / self.global_layers)),
                    number(("rope.dimension_count", head_dim / 4)),
                    ("rope.dimension_sections", vec![head_dim.div_ceil(24); 3].into()),
                ];
                [own, scan(width, head_dim / 2, width / (head_dim / 2))].concat()
            }
            _ => Vec::new(),
        }
    }
}

fn number((key, value): (&'static str, u32)) -> (&'static str, Value) {
    (key, value.into())
}
