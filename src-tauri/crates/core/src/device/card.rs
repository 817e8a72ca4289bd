use headroom_engine::gpu;
use serde::{Deserialize, Serialize};

use crate::{
    AdapterInfo, Device, Error, ErrorCode, Headroom, Identity, Preferences, Result, Vitals,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, specta::Type)]
pub struct DeviceCard {
    #[serde(flatten)]
    pub identity: Identity,
    pub vitals: Vitals,
    /// Best first.
    pub adapters: Vec<AdapterInfo>,
    /// The adapter that runs models unless another is chosen. `None` is the CPU.
    pub default_adapter: Option<u32>,
}

impl Headroom {
    /// Does not wait for a running job.
    pub async fn device_card(&self) -> Result<DeviceCard> {
        let home = self.home().to_owned();
        let read = tokio::task::spawn_blocking(move || {
            let (adapters, mut identity) = (gpu::adapters(), Identity::read(&home));
            if let Some((apple, gpu)) = identity.apple.as_mut().zip(adapters.first()) {
                apple.learn_from_gpu(&gpu.name);
            }
            let default = Preferences::read(&home)?.adapter(Device::Auto, || adapters.clone())?;
            let default_adapter = default.map(|index| index as u32);
            Ok(DeviceCard { identity, vitals: Vitals::read(), adapters, default_adapter })
        });
        read.await.map_err(|fault| Error::new(ErrorCode::Internal, fault))?
    }
}
