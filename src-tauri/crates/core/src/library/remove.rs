//! Taking things out of the library. Nothing outside its folder is ever deleted.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use headroom_gguf::Gguf;

use super::convert::Target;
use super::error::{At, Result};
use super::lock::Lock;
use super::store::{SOLE, Shelf, anchored, delete, size_of};
use super::{HubModel, Library, LibraryError, ModelRef};

/// Long enough for a pull that was just stopped to let go.
const PATIENCE: Duration = Duration::from_secs(3);

impl Library {
    /// Removes a model, whole or unfinished, and says how many bytes that freed. A checkpoint goes
    /// with the last model of its repository. Of a model used in place, only the entry goes.
    pub async fn remove(&self, model: &ModelRef) -> Result<u64> {
        let absent = || LibraryError::NotInLibrary(model.to_string());
        let (shelf, labels) = match model {
            ModelRef::Hub(name) if Shelf::names_checkpoint(name) => {
                (Shelf::new(&self.data_folder, name), vec![Shelf::CHECKPOINT.to_owned()])
            }
            ModelRef::Hub(name) => {
                let converted = Target::for_model(name).map(|_| Shelf::CHECKPOINT.to_owned());
                let alone = self.entries_of(name).iter().all(|entry| entry.is_checkpoint());
                let labels = name.wanted_quants().into_iter().chain(converted.filter(|_| alone));
                (Shelf::new(&self.data_folder, name), labels.collect())
            }
            ModelRef::Imported(name) => {
                (Shelf::imported(&self.data_folder, name), vec![SOLE.into()])
            }
            ModelRef::Path(path) => {
                return Box::pin(self.remove(&self.named_by(path).ok_or_else(absent)?)).await;
            }
        };
        // A name stands for the finished model that it would run, before any unfinished one.
        let label = labels.iter().find(|label| shelf.model(label).is_some());
        let label = label.or_else(|| labels.iter().find(|label| holds(&shelf, label)));
        let label = label.ok_or_else(absent)?.clone();
        let lock = lock(&shelf, model).await?;
        let last = match model {
            ModelRef::Hub(name) => self
                .entries_of(name)
                .iter()
                .all(|entry| entry.is_checkpoint() || entry.name.ends_with(&format!(":{label}"))),
            _ => false,
        };
        lock.spawn_blocking(move || {
            let freed = clear(&shelf, &label)?;
            Ok(freed + if last { clear(&shelf, Shelf::CHECKPOINT)? } else { 0 })
        })
        .await
    }

    /// Whether any of `model` is here, whole or unfinished.
    pub(super) fn holds_part_of(&self, model: &HubModel) -> bool {
        let shelf = Shelf::new(&self.data_folder, model);
        model.wanted_quants().iter().any(|label| holds(&shelf, label))
    }

    /// Deletes what an unfinished pull of `model` left.
    pub(super) async fn discard(&self, model: &HubModel, keep_checkpoint: bool) -> Result<()> {
        let shelf = Shelf::new(&self.data_folder, model);
        let checkpoint = (!keep_checkpoint).then(|| Shelf::CHECKPOINT.to_owned());
        let jobs = model.wanted_quants().into_iter().chain(checkpoint);
        let Some(left) = jobs.map(|job| shelf.partial(&job)).find(|path| path.exists()) else {
            return Ok(());
        };
        lock(&shelf, model).await?.spawn_blocking(move || delete(&left)).await
    }

    /// The entry that has this file.
    fn named_by(&self, path: &Path) -> Option<ModelRef> {
        let first = anchored(Gguf::paths(path).first()?).ok()?;
        let is_it = |own: &PathBuf| anchored(own).is_ok_and(|own| own == first);
        let entries = self.storage().entries;
        let entry = entries.iter().find(|entry| entry.path.as_ref().is_some_and(is_it))?;
        ModelRef::named(&entry.name)
    }
}

async fn lock(shelf: &Shelf, model: &(impl ToString + Sync)) -> Result<Lock> {
    let start = Instant::now();
    let waiting = || match start.elapsed() < PATIENCE {
        true => Ok(()),
        false => Err(LibraryError::Busy(model.to_string())),
    };
    Lock::take(shelf, waiting).await
}

fn holds(shelf: &Shelf, label: &str) -> bool {
    shelf.partial(label).exists() || shelf.places(label).iter().any(|place| place.exists())
}

/// A folder loses its name first, so that half of one never passes for the whole.
fn clear(shelf: &Shelf, label: &str) -> Result<u64> {
    let partial = shelf.partial(label);
    let mut freed = size_of(&partial);
    delete(&partial)?;
    for place in shelf.places(label).iter().filter(|place| place.exists()) {
        freed += if *place == shelf.link() { 0 } else { size_of(place) };
        fs::rename(place, &partial).at(place)?;
        delete(&partial)?;
    }
    Ok(freed)
}
