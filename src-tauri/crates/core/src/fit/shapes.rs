//! The stored models' shapes, so that a list at another context reads no header again.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use headroom_engine::spec::ModelSpec;
use tokio::sync::Mutex;

use crate::Result;
use crate::library::{Library, ModelRef};

#[derive(Clone, Default)]
pub(crate) struct Shapes(Arc<Mutex<HashMap<PathBuf, (Stamp, ModelSpec)>>>);

/// A model's size, and when its file was written.
type Stamp = (u64, Option<SystemTime>);

impl Shapes {
    pub(super) async fn of(
        &self,
        library: &Library,
        path: PathBuf,
        bytes: u64,
    ) -> Result<ModelSpec> {
        let stamp = (bytes, path.metadata().and_then(|file| file.modified()).ok());
        let mut known = self.0.lock().await;
        if let Some((_, spec)) = known.get(&path).filter(|(then, _)| *then == stamp) {
            return Ok(spec.clone());
        }
        let spec = ModelSpec::read(&library.inspect(&ModelRef::Path(path.clone())).await?.header)?;
        known.insert(path, (stamp, spec.clone()));
        Ok(spec)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use headroom_engine::standin::StandIn;
    use headroom_gguf::{Metadata, TensorType};

    use crate::Headroom;

    #[tokio::test]
    async fn a_header_is_read_again_only_once_its_file_has_changed() {
        let home = tempfile::tempdir().unwrap();
        let (headroom, path) = (Headroom::at(home.path().into()).unwrap(), home.path().join("m"));
        let model = StandIn::tiny("llama", &[TensorType::Q8_0]);
        let shape = |bytes| headroom.shapes.of(headroom.library(), path.clone(), bytes);
        let write = |content: &[u8], seconds| {
            fs::write(&path, content).unwrap();
            let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
        };
        write(&model.write(Metadata::default()).unwrap(), 1000);
        let first = shape(1).await.unwrap();

        write(b"no model", 1000);
        assert_eq!(shape(1).await.unwrap(), first);
        assert!(shape(2).await.is_err(), "another size");
        write(b"no model", 2000);
        assert!(shape(1).await.is_err(), "another time");
    }
}
