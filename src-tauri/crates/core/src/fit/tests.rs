use headroom_device::{Budget, MIB};
use headroom_engine::footprint::GpuShape;
use headroom_engine::forecast::Rates;
use headroom_engine::standin::StandIn;
use headroom_gguf::TensorType;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::candidate::Candidate;
use super::recommend::recommend;
use super::verdict::Site;
use super::*;
use crate::device::Survey;
use crate::device::forecast::{Pace, Paces};
use crate::library::Catalogue;
use crate::{Budgets, CacheType, Limit, Strategy as Memory};

const LLAMA: &str = "unsloth/Llama-3.2-1B-Instruct-GGUF";

fn handset(name: &str) -> Site {
    let survey = Survey::of_handset(name.parse().unwrap());
    Site { survey, paces: Paces::default(), free_storage_bytes: None }
}

fn desktop(gpu_mib: u64, host_mib: u64, memory: Memory, has_gpu: bool) -> Site {
    let [gpu, host] = [gpu_mib, host_mib].map(|mib| Budget { mib, source: String::new() });
    let mut site = handset("iphone");
    site.survey.capacity.budget = Budgets::new(gpu, host, memory);
    site.survey.gpu = has_gpu.then(GpuShape::webgpu);
    site
}

fn catalogue(site: &Site) -> Vec<ModelFits> {
    let models = Catalogue::get().all();
    models.map(|model| listing::estimate(model, site, FitOptions::default())).collect()
}

fn listed(site: &Site, name: &str) -> Fit {
    let mut variants = catalogue(site).into_iter().flat_map(|model| model.variants);
    variants.find(|variant| variant.model.ends_with(name)).unwrap().fit
}

fn llama(site: &Site, quant: &str) -> Fit {
    listed(site, &format!("{LLAMA}:{quant}"))
}

fn shaped(architecture: &'static str, layers: u32, width: u32) -> StandIn {
    let tiny = StandIn::tiny(architecture, &[TensorType::Q4_K]);
    StandIn { layers, width, hidden: 4 * width, heads: 16, kv_heads: 8, vocabulary: 50_000, ..tiny }
}

fn judge(site: &Site, stand_in: &StandIn, context: Option<u32>) -> Fit {
    let sizer = site.sizer(stand_in.spec().unwrap());
    let file_bytes = (sizer.weights * 4.5 / 8.0) as u64;
    site.judge(
        &Candidate::exact(&sizer, file_bytes, 0),
        FitOptions { context, ..FitOptions::default() },
    )
}

#[test]
fn the_lowest_rows_charge_the_files_size() {
    let refused = llama(&handset("iphone"), "Q2_K");
    assert_eq!((refused.verdict, refused.binds), (Verdict::TooLarge, Some(Limit::GpuBudget)));
    assert!(refused.reason.contains("754 MiB of the GPU budget's 700"), "{}", refused.reason);
    assert_eq!(llama(&handset("ipad"), "Q8_0").verdict, Verdict::Tight);
    assert_eq!(llama(&desktop(700, 450, Memory::Unified, true), "Q2_K").verdict, Verdict::Fits);
}

#[test]
fn each_mobile_row_has_its_recommendation() {
    let cases = [
        ("iphone", "LFM2.5-350M-GGUF:Q6_K", "135M-Instruct:Q8_0"),
        ("iphone:6", "Qwen3.5-2B-GGUF:Q4_1", "Bonsai-1.7B-gguf:Q1_0"),
        ("iphone:8", "E2B-it-GGUF:Q5_K_M", "Bonsai-1.7B-gguf:Q1_0"),
        ("iphone:12", "E2B-it-GGUF:UD-Q8_K_XL", "E2B-it-GGUF:Q5_K_M"),
        ("ipad", "Bonsai-1.7B-gguf:Q1_0", "135M-Instruct:Q8_0"),
        ("ipad:6", "Qwen3.5-2B-GGUF:Q4_1", "Bonsai-1.7B-gguf:Q1_0"),
        ("ipad:8", "E2B-it-GGUF:Q5_K_M", "Bonsai-1.7B-gguf:Q1_0"),
        ("ipad:12", "E2B-it-GGUF:UD-Q8_K_XL", "E2B-it-GGUF:Q5_K_M"),
        ("android", "Bonsai-1.7B-gguf:Q1_0", "135M-Instruct:Q8_0"),
        ("android:8", "Qwen3.5-2B-GGUF:Q5_K_M", "Bonsai-1.7B-gguf:Q1_0"),
        ("android:12", "E2B-it-GGUF:UD-Q6_K_XL", "E2B-it-GGUF:Q4_K_M"),
        ("android:16", "E2B-it-GGUF:UD-Q8_K_XL", "E2B-it-GGUF:Q5_K_M"),
    ];
    for (row, model, faster) in cases {
        let catalogue = catalogue(&handset(row));
        assert!(catalogue[0].variants.iter().all(|starter| starter.fit.verdict == Verdict::Fits));
        let found = recommend(&catalogue).unwrap();
        let has_faster = found.faster.as_ref().is_some_and(|name| name.ends_with(faster));
        assert!(found.model.ends_with(model) && has_faster, "{row}: {found:?}");
    }
}

#[test]
fn a_slow_device_is_recommended_what_it_decodes_fast_enough() {
    let recommended = |bandwidth, ratios: &[f64]| {
        let rates = Rates {
            bandwidth,
            step_seconds: 0.0,
            dispatch_seconds: 0.0,
            arithmetic: vec![],
            from_cache: false,
        };
        let paces = Paces([None, Some(Pace { rates, ratios: ratios.to_vec() })]);
        let site = Site { paces, ..desktop(0, 16_000, Memory::Discrete, false) };
        recommend(&catalogue(&site)).map(|found| found.model)
    };
    let bonsai = Some("prism-ml/Bonsai-1.7B-gguf:Q1_0".to_owned());
    assert_eq!(recommended(20e9, &[]).unwrap(), "unsloth/gemma-4-E2B-it-GGUF:Q5_K_M");
    assert_eq!(recommended(8.5e9, &[]), bonsai);
    assert_eq!(recommended(17e9, &[2.0, 0.1, 30.0]), bonsai);
    assert_ne!(recommended(17e9, &[]), bonsai, "the runs' ratios should have counted");
    assert_eq!(recommended(0.5e9, &[]), None);
}

#[test]
fn every_tensor_type_in_the_catalogue_runs() {
    let site = handset("android:16");
    for name in ["0.6B-GGUF:UD-IQ1_S", "0.6B-GGUF:Q4_1", "270m-it-GGUF:Q5_K_M", "1.7B-gguf:BASE"] {
        assert_eq!(listed(&site, name).verdict, Verdict::Fits, "{name}");
    }
}

#[test]
fn each_limit_binds_at_its_boundary() {
    let (model, unified) =
        (shaped("llama", 16, 2048), |gpu, host| desktop(gpu, host, Memory::Unified, true));
    let needed =
        judge(&unified(9000, 900), &model, Some(512)).plan.unwrap().gpu_bytes.div_ceil(MIB);
    assert_eq!(judge(&unified(9000, 900), &model, None).plan.unwrap().slack_bytes, 16 * MIB);
    let at = |gpu, host| {
        let fit = judge(&unified(gpu, host), &model, Some(512));
        (fit.verdict, fit.binds.unwrap())
    };
    assert_eq!(at(needed * 10 / 9 + 1, 256), (Verdict::Fits, Limit::GpuBudget));
    assert_eq!(at(needed * 10 / 9 - 2, 256), (Verdict::Tight, Limit::GpuBudget));
    assert_eq!(at(needed, 256), (Verdict::Tight, Limit::GpuBudget));
    assert_eq!(at(needed - 1, 256), (Verdict::TooLarge, Limit::GpuBudget));
    assert_eq!(at(9000, 255), (Verdict::TooLarge, Limit::HostBudget));

    let full = Site { free_storage_bytes: Some(700 * MIB), ..unified(9000, 900) };
    assert_eq!(
        ["Q2_K", "Q4_0"].map(|quant| llama(&full, quant).verdict),
        [Verdict::Fits, Verdict::NoSpace]
    );

    let mut narrow = unified(9000, 900);
    narrow.survey.gpu.as_mut().unwrap().limits.binding_bytes = MIB;
    let fit = judge(&narrow, &model, Some(16_384));
    assert_eq!(
        (fit.verdict, fit.binds, fit.longest_context),
        (Verdict::TooLarge, Some(Limit::Binding), Some(8192))
    );
}

#[test]
fn the_context_is_halved_and_then_layers_move_to_the_cpu() {
    let (model, discrete) =
        (shaped("llama", 16, 2048), |gpu, host| desktop(gpu, host, Memory::Discrete, true));
    let needs =
        |context| judge(&discrete(9000, 900), &model, Some(context)).plan.unwrap().gpu_bytes / MIB;
    for context in [4096, 2048, 1024, 512] {
        let site = discrete(needs(context) * 10 / 9 + 2, 4000);
        let fit = judge(&site, &model, None);
        assert_eq!((fit.verdict, fit.context), (Verdict::Fits, Some(context)));
        let longest = fit.longest_context.unwrap();
        let verdicts =
            [longest, longest + 256].map(|context| judge(&site, &model, Some(context)).verdict);
        assert_eq!(verdicts, [Verdict::Tight, Verdict::Partial]);
    }
    let fit = judge(&discrete(400, 4000), &model, None);
    let plan = fit.plan.unwrap();
    assert_eq!(
        (fit.verdict, fit.context, fit.longest_context),
        (Verdict::Partial, Some(512), None)
    );
    let layer_mib = plan.weights_bytes / MIB / 16 + 1;
    assert!((360 - layer_mib..=360).contains(&(plan.gpu_bytes / MIB)), "{plan:?}");
    assert_eq!(judge(&discrete(10, 4000), &model, None).plan.unwrap().gpu_layers, 0);
    assert_eq!(judge(&discrete(400, 300), &model, None).verdict, Verdict::TooLarge);
}

#[test]
fn the_largest_cache_that_makes_room_is_offered() {
    // At this context the cache takes 512 MiB in F16, 272 in Q8_0 and 144 in Q4_0.
    let (model, context) = (shaped("llama", 16, 2048), Some(16_384));
    let at = |gpu| judge(&desktop(gpu, 900, Memory::Unified, true), &model, context);
    let whole = at(9000).plan.unwrap().gpu_bytes / MIB;
    let offers = [0, 200, 300, 400].map(|less| at((whole - less) * 10 / 9 + 2).smaller_cache);
    let types = offers.map(|offer| offer.map(|offer| offer.cache_type));
    assert_eq!(types, [None, Some(CacheType::Q8_0), Some(CacheType::Q4_0), None]);
}

#[test]
fn a_size_alone_is_charged_200_more_and_a_zero_size_never_fits() {
    use Verdict::*;
    let sizes = [0, 700 * MIB, 700 * MIB + 1, 800 * MIB, 800 * MIB + 1, 1701 * MIB, u64::MAX];
    let whole = [TooLarge, Fits, Tight, Tight, TooLarge, TooLarge, TooLarge];
    let split = [TooLarge, Fits, Tight, Tight, Partial, TooLarge, TooLarge];
    for (site, expected) in [
        (desktop(1000, 450, Memory::Unified, true), whole),
        (desktop(0, 1000, Memory::Discrete, false), whole),
        (desktop(1000, 1000, Memory::Discrete, true), split),
    ] {
        let fits = sizes.map(|bytes| site.judge_by_size(bytes, FitOptions::default()));
        assert!(fits.iter().all(|fit| fit.estimate && fit.plan.is_none()));
        assert_eq!(fits.map(|fit| fit.verdict), expected);
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_verdict_never_improves_as_the_model_or_context_grows_or_a_budget_shrinks(
        architecture in prop::sample::select(&["llama", "qwen3", "gemma3"]),
        (layers, width, context) in (1..12u32, 1..8u32, prop::option::of(32..20_000u32)),
        (gpu, host, kind) in (0..700u64, 200..900u64, 0..4),
        (more, less) in (1..4u32, 1..200u64),
    ) {
        let verdict = |layers, width: u32, context, gpu, host| {
            let memory = if kind < 2 { Memory::Unified } else { Memory::Discrete };
            let mut site = desktop(gpu, host, memory, kind != 3);
            site.survey.capacity.budget.charges_file_size = kind == 0;
            judge(&site, &shaped(architecture, layers, 256 * width), context).verdict
        };
        let worse = [
            verdict(layers + more, width, context, gpu, host),
            verdict(layers, width + more, context, gpu, host),
            verdict(layers, width, context.map(|tokens| tokens + less as u32 * 9), gpu, host),
            verdict(layers, width, context, gpu.saturating_sub(less), host),
            verdict(layers, width, context, gpu, host - less),
        ];
        let first = verdict(layers, width, context, gpu, host);
        prop_assert!(worse.iter().all(|&verdict| verdict >= first), "{first:?}, then {worse:?}");
    }
}
