//! Asks the device for its budgets: from a table on a phone, and live on a desktop.

use headroom_device::{Allowance, Budget, GpuFinding, MIB, Probed};
use headroom_engine::Backend;
use headroom_engine::footprint::GpuShape;
use serde::{Deserialize, Serialize};

use crate::job::Backends;
use crate::{
    AdapterInfo, AdapterKind, Advice, Budgets, Handset, Headroom, Limit, Preferences, Result,
    Strategy, Target, Tier, model,
};

/// Which device to plan for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
pub struct Viewpoint {
    /// Another device than this one. The other fields then don't apply.
    pub handset: Option<Handset>,
    pub target: Target,
    pub probe: Probe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, specta::Type)]
#[serde(rename_all = "snake_case")]
pub enum Probe {
    /// Once a launch, however many callers ask.
    #[default]
    Once,
    Again,
    /// Takes the driver's and the OS's figures as they are, and measures no speed.
    Never,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct Capacity {
    pub tier: Tier,
    pub advice: Advice,
    pub budget: Budgets,
    pub gpu_probe: Option<Probed>,
    pub host_probe: Option<Probed>,
    /// What the driver still counts against this process after the probe, beyond what it did before.
    pub probe_left_bytes: Option<u64>,
}

/// What was found of one target, before the user's overrides.
#[derive(Clone, Debug)]
pub(crate) struct Survey {
    pub capacity: Capacity,
    /// `None` is the CPU, or another device.
    pub adapter: Option<AdapterInfo>,
    pub gpu: Option<GpuShape>,
}

/// This launch's probed surveys.
pub(crate) type Surveys = std::sync::Arc<tokio::sync::Mutex<Vec<(SurveyKey, Survey)>>>;
type SurveyKey = (Target, Option<crate::Processor>);

#[derive(Default)]
struct Probes {
    gpu: Option<Probed>,
    host: Option<Probed>,
    left_bytes: Option<u64>,
}

impl Headroom {
    /// The first call on a desktop takes a few seconds, and waits for a running job, whose timing
    /// a probe would spoil.
    pub async fn capacity(&self, viewpoint: &Viewpoint) -> Result<Capacity> {
        Ok(self.survey(viewpoint).await?.capacity)
    }

    pub(crate) async fn survey(&self, viewpoint: &Viewpoint) -> Result<Survey> {
        let Viewpoint { handset, target, probe } = viewpoint.clone();
        if let Some(handset) = handset {
            return Ok(Survey::of_handset(handset));
        }
        let preferences = self.preferences()?;
        let key = (target.clone(), preferences.processor.clone());
        let mut known = self.surveys.lock().await;
        known.retain(|(seen, _)| probe != Probe::Again || *seen != key);
        if let Some((_, survey)) = known.iter().find(|(seen, _)| *seen == key) {
            return Ok(survey.clone().overridden(&preferences));
        }
        let probes = probe != Probe::Never;
        let job = move |backends: &mut Backends| Survey::take(backends, &target, probes);
        let survey = self.worker.run(job).await?;
        known.extend(probes.then(|| (key, survey.clone())));
        Ok(survey.overridden(&preferences))
    }
}

impl Survey {
    pub fn of_handset(handset: Handset) -> Self {
        let capacity = Capacity::new(Tier::Mobile, handset.budgets(None), Probes::default());
        Self { capacity, adapter: None, gpu: Some(GpuShape::webgpu()) }
    }

    pub fn take(backends: &mut Backends, target: &Target, probes: bool) -> Result<Self> {
        let _span = tracing::info_span!("survey", probes).entered();
        let backend = backends.get(target)?;
        let gpu = match &backend {
            Backend::Gpu(gpu) => Some(gpu),
            Backend::Cpu => None,
        };
        let (adapter, allowance) = (model::adapter(&backend), Allowance::read());
        let available = allowance.map(|allowance| allowance.bytes);
        let kind = adapter.as_ref().map(|adapter| adapter.kind);
        let Handset { family, ram_bytes } = backends.device;
        let (budgets, probed) = if family.is_mobile() {
            (Handset { family, ram_bytes }.budgets(available), Probes::default())
        } else {
            let driver_free_bytes = gpu.and_then(|gpu| gpu.usage().free_bytes());
            let probed = match probes {
                #[cfg(not(any(target_os = "ios", target_os = "android")))]
                true => probe(gpu, allowance, driver_free_bytes),
                _ => Probes::default(),
            };
            let finding = gpu.map(|_| GpuFinding { driver_free_bytes, probe: probed.gpu });
            let finding = finding.ok_or_else(|| without_gpu(target));
            let strategy = match kind {
                None | Some(AdapterKind::Discrete) => Strategy::Discrete,
                Some(_) => Strategy::Unified,
            };
            let host = Budget::of_host(allowance, probed.host, ram_bytes);
            (Budgets::new(Budget::of_gpu(finding), host, strategy).share(available), probed)
        };
        tracing::info!(budgets.gpu_mib, budgets.host_mib, "found the budgets");
        Ok(Self {
            capacity: Capacity::new(backends.tier(gpu), budgets, probed),
            adapter,
            gpu: gpu.map(GpuShape::of),
        })
    }

    pub fn overridden(mut self, preferences: &Preferences) -> Self {
        let Budgets { gpu_mib, gpu_source, host_mib, host_source, .. } = &mut self.capacity.budget;
        let pairs = [
            (Limit::GpuBudget, preferences.gpu_mib, gpu_mib, gpu_source),
            (Limit::HostBudget, preferences.host_mib, host_mib, host_source),
        ];
        for (limit, chosen, mib, source) in pairs {
            let lowered = preferences.lowered.iter().find(|lowered| lowered.limit == limit);
            if let Some(lowered) = lowered.filter(|lowered| u64::from(lowered.mib) < *mib) {
                *source = format!("{}, in place of {mib} MiB", lowered.reason);
                *mib = lowered.mib.into();
            }
            if let Some(chosen) = chosen {
                (*source, *mib) = (format!("Set by you, in place of {mib} MiB"), chosen.into());
            }
        }
        self
    }
}

impl Capacity {
    fn new(tier: Tier, budget: Budgets, Probes { gpu, host, left_bytes }: Probes) -> Self {
        let advice = tier.advice();
        Self {
            tier,
            advice,
            budget,
            gpu_probe: gpu,
            host_probe: host,
            probe_left_bytes: left_bytes,
        }
    }

    /// The GPU's budget and the host's.
    pub(crate) fn bytes(&self) -> [u64; 2] {
        [self.budget.gpu_mib * MIB, self.budget.host_mib * MIB]
    }
}

fn without_gpu(target: &Target) -> String {
    match target.device {
        crate::Device::Cpu => "Models run on the CPU, as asked".into(),
        _ => "Models run on the CPU: it was chosen, or there is no real GPU".into(),
    }
}

#[cfg(not(any(target_os = "ios", target_os = "android")))]
fn probe(
    gpu: Option<&headroom_engine::gpu::Gpu>,
    allowance: Option<Allowance>,
    driver_free_bytes: Option<u64>,
) -> Probes {
    use headroom_device::probe::{self, Bounds};

    std::thread::scope(|scope| {
        let host = std::thread::Builder::new().spawn_scoped(scope, || probe::host(allowance));
        let used = || gpu?.usage().used_bytes;
        let before = used();
        let probed = gpu.and_then(|gpu| gpu.open_again().ok()).map(|throwaway| {
            Bounds::of_gpu(allowance, driver_free_bytes).hold(|bytes| throwaway.hold(bytes))
        });
        let host = host.ok().and_then(|thread| thread.join().ok());
        let left_bytes = used().zip(before).map(|(after, before)| after.saturating_sub(before));
        Probes { gpu: probed, host, left_bytes }
    })
}
