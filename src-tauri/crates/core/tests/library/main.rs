//! The library against a real HTTP server on loopback.

mod browsing;
mod conversion;
mod descriptions;
mod downloads;
mod imports;
mod queue;
mod server;

use std::path::PathBuf;
use std::time::Duration;

use headroom_core::library::{HubSettings, Library, LibraryError, ModelRef};
use headroom_engine::Cancel;
use headroom_gguf::{Metadata, TensorInfo, TensorType, Value, Writer};
use server::Server;
use tempfile::TempDir;

/// A file with these keys, and with a vector of 8 values for each of these names.
fn gguf(keys: &[(&str, Value)], tensors: &[&str]) -> Vec<u8> {
    let mut metadata = Metadata::default();
    for (key, value) in keys {
        metadata.insert(*key, value.clone());
    }
    let info = |name: &&str| TensorInfo::new(name.to_string(), vec![8], TensorType::F32).unwrap();
    let infos: Vec<_> = tensors.iter().map(info).collect();
    let mut writer = Writer::new(Vec::new(), &metadata, &infos).unwrap();
    tensors.iter().for_each(|name| writer.write(&[name.as_bytes()[0]; 32]).unwrap());
    writer.finish().unwrap()
}

/// A model split as llama-gguf-split does it, with the tensors "a" and "b".
fn shards() -> [Vec<u8>; 2] {
    [(0u16, "a"), (1, "b")].map(|(number, tensor)| {
        let counts = [("split.count", 2u16.into()), ("split.tensors.count", 2i32.into())];
        gguf(&[&counts[..], &[("split.no", number.into())]].concat(), &[tensor])
    })
}

struct Home {
    folder: TempDir,
    library: Library,
}

impl Home {
    fn new(server: &Server) -> Self {
        Self::with(server, |_| {})
    }

    fn with(server: &Server, change: impl FnOnce(&mut HubSettings)) -> Self {
        Self::at(server.address.clone(), change)
    }

    fn at(endpoint: String, change: impl FnOnce(&mut HubSettings)) -> Self {
        let mut settings =
            HubSettings { endpoint, backoff: Duration::from_millis(1), ..HubSettings::default() };
        change(&mut settings);
        let folder = TempDir::new().unwrap();
        Self { library: Library::new(folder.path(), settings), folder }
    }

    async fn pull(&self, model: &str) -> Result<PathBuf, LibraryError> {
        self.library.pull(&model.into(), &Cancel::default(), |_| {}).await
    }

    async fn remove(&self, model: &str) -> Result<u64, LibraryError> {
        self.library.remove(&model.into()).await
    }

    /// Each entry's name and kind.
    fn listed(&self) -> Vec<String> {
        let entries = self.library.storage().entries.into_iter();
        entries.map(|entry| format!("{} {:?}", entry.name, entry.kind)).collect()
    }

    fn assert_empty(&self) {
        let shelves = std::fs::read_dir(self.folder.path().join("models/v1"));
        assert_eq!(shelves.map_or(0, Iterator::count), 0, "{:?}", self.listed());
    }

    /// Why a pull fails, checked to have left nothing that passes for the model.
    async fn refusal(&self, model: &str) -> String {
        let error = self.pull(model).await.unwrap_err();
        assert!(matches!(self.library.locate(&model.into()), Err(LibraryError::NotStored(_))));
        error.to_string()
    }
}

#[test]
fn only_a_plain_repository_name_is_sent_to_the_hub() {
    for name in ["owner/repo", "o/Llama-3.2_1B:UD-Q4_K_XL"] {
        assert!(matches!(name.into(), ModelRef::Hub(model) if model.to_string() == name));
    }
    let paths = [
        "models/a.GGUF",
        "./repo",
        "../repo",
        "/a/b",
        "a/b/c",
        "a",
        "a/b:",
        "a/b:../c",
        "a--b/c",
        r"C:\a/b",
        "src/lib.rs",
    ];
    for path in paths {
        assert_eq!(ModelRef::from(path), ModelRef::Path(path.into()));
    }
}

/// The layout is a stored format: every later release must find this file.
#[test]
fn a_stored_model_is_found_without_a_hub() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("models/v1/owner--tiny/tiny-Q8_0.gguf");
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, "").unwrap();
    let library = Library::new(
        folder.path(),
        HubSettings { endpoint: String::new(), ..HubSettings::default() },
    );
    for name in ["owner/Tiny:Q8_0", "OWNER/tiny:q8_0", "owner/tiny"] {
        assert_eq!(library.locate(&name.into()).unwrap(), file);
    }
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_saved_token() {
    use std::os::unix::fs::PermissionsExt;

    let home = Home::new(&Server::start([("README.md", vec![])]));
    home.library.set_account("", Some("secret")).unwrap();
    let saved = home.library.private_folder().join("hub.json");
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
