//! Whatever a key says, a model is refused with a message or else plans and runs.

use headroom_engine::plan::{Limits, Plan, Tuning};
use headroom_engine::spec::ModelSpec;
use headroom_engine::standin::StandIn;
use headroom_engine::{Backend, Cancel, EngineError, Model, Sampling, Session, Settings};
use headroom_gguf::{Gguf, Metadata, TensorType, Value, Writer};
use rayon::prelude::*;

/// Keys that the stand-ins leave out, and that change a model without changing its tensors.
const OPTIONAL: [&str; 9] = [
    "attention.layer_norm_rms_epsilon",
    "attention.scale",
    "attention.sliding_window",
    "attention.sliding_window_pattern",
    "nextn_predict_layers",
    "rope.dimension_count",
    "rope.freq_base",
    "rope.scaling.attn_factor",
    "rope.scaling.yarn_beta_fast",
];

fn odd_values() -> Vec<Value> {
    let numbers = [0, 1, 3, 8, 1 << 31, u32::MAX].map(Value::from);
    let reals = [-1.0, 1e-6, 1.0, 1e6, 1e20, f32::INFINITY].map(Value::from);
    let lists = [vec![], vec![0; 6], vec![1; 6], vec![-1i32; 6]].map(Value::from);
    [&numbers[..], &reals, &lists].concat()
}

fn with_key(file: &Gguf, key: &str, value: Value) -> Gguf {
    let (mut metadata, tensors) = (file.header().metadata.clone(), file.header().tensors());
    metadata.insert(key, value);
    let mut writer = Writer::new(Vec::new(), &metadata, tensors).unwrap();
    tensors.iter().for_each(|tensor| writer.write(file.data(tensor)).unwrap());
    Gguf::from_bytes(&writer.finish().unwrap()).unwrap()
}

fn plans_and_runs(model: &Model, case: &str) {
    let settings = Settings { threads: Some(1), ..Settings::with_context(8) };
    let plan = Plan::new(model.spec(), 0, &Limits::WEBGPU, &Tuning::safe(), &settings).unwrap();
    let kernels = serde_json::to_string(&plan.kernels).unwrap();
    assert!(!kernels.contains("inff") && !kernels.contains("NaN"), "{case}");
    let mut session =
        Session::load(model, &Backend::Cpu, &settings, &Cancel::default(), &mut |_| {}).unwrap();
    let outcome = session.feed(0, &[1, 2, 3], &Sampling::GREEDY);
    assert!(matches!(outcome, Ok(_) | Err(EngineError::NonFinite)), "{case}: {outcome:?}");
}

#[test]
fn no_value_of_any_key_panics() {
    ModelSpec::architectures().into_par_iter().for_each(|architecture| {
        let shape =
            StandIn { width: 64, hidden: 64, ..StandIn::tiny(architecture, &[TensorType::Q8_0]) };
        let file = Gguf::from_bytes(&shape.write(Metadata::default()).unwrap()).unwrap();
        let own = file.header().metadata.iter().map(|(key, _)| key.to_owned());
        let (mut accepted, mut refused) = (0, 0);
        for key in own.chain(OPTIONAL.map(|key| format!("{architecture}.{key}"))) {
            for value in odd_values() {
                let case = format!("{key} = {value:?}");
                match Model::new(with_key(&file, &key, value)) {
                    Ok(model) => {
                        plans_and_runs(&model, &case);
                        accepted += 1;
                    }
                    Err(_) => refused += 1,
                }
            }
        }
        assert!(accepted > 10 && refused > 100, "{architecture}: {accepted} and {refused}");
    });
}
