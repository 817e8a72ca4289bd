//! What every command shares.

use headroom_core::library::{Library, ModelRef};
use headroom_core::{Error, ErrorCode, Headroom};

/// A core that could not start answers every command with the reason, for the page to show.
pub struct Shell(pub Result<Headroom, Error>);

impl Shell {
    pub fn core(&self) -> Result<Headroom, Error> {
        self.0.clone()
    }

    pub fn library(&self) -> Result<Library, Error> {
        Ok(self.core()?.library().clone())
    }

    /// Stops the study and closes the GPU, so that the process can end.
    pub fn close(&self) {
        if let Ok(core) = &self.0 {
            tauri::async_runtime::block_on(core.close());
        }
    }
}

/// The page can't name a file.
pub fn refuse_file(model: &str) -> Result<(), Error> {
    if let ModelRef::Path(_) = ModelRef::from(model) {
        let fault = "this is no model of the library or the hub. Import the file first";
        return Err(Error::new(ErrorCode::InvalidRequest, fault));
    }
    Ok(())
}
