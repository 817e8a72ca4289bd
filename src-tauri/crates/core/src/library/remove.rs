//! Taking things out of the library. Nothing outside its folder is ever deleted.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use headroom_gguf::Gguf;

use super::convert::Target;
use super::disk::{anchored, delete, size_of};
use super::error::{At, Result};
use super::lock::Lock;
use super::shelf::{SOLE, Shelf};
use super::{HubModel, Library, LibraryError, ModelRef};

/// Long enough for a pull that was just stopped to let go.
const PATIENCE: Duration = Duration::from_secs(3);

impl Library {
    /// Removes a model, whole or unfinished, and says how many bytes that freed. A checkpoint goes
    /// with the last model of its repository. Of a model used in place, only the entry goes.
    pub async fn remove(&self, model: &ModelRef) -> Result<u64> {
        let absent = || LibraryError::NotInLibrary(model.to_string());
        let (shelf, labels) = match model {
            ModelRef::Hub(name) => (Shelf::new(&self.data_folder, name), self.labels_of(name)),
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
        self.labels_of(model).iter().any(|label| holds(&shelf, label))
    }

    /// What a name can stand for on its shelf, best first. A checkpoint that no model has come of
    /// yet is a part of each that could.
    fn labels_of(&self, model: &HubModel) -> Vec<String> {
        let checkpoint = Shelf::CHECKPOINT.to_owned();
        if Shelf::names_checkpoint(model) {
            return vec![checkpoint];
        }
        let alone = self.entries_of(model).iter().all(|entry| entry.is_checkpoint());
        let converted = Target::for_model(model).filter(|_| alone).map(|_| checkpoint);
        model.wanted_quants().into_iter().chain(converted).collect()
    }

    /// Deletes what an unfinished pull of `model` left, unless one of `others` would resume it.
    pub(super) async fn discard(&self, model: &HubModel, others: &[HubModel]) -> Result<()> {
        let workbenches = |model: &HubModel| {
            let shelf = Shelf::new(&self.data_folder, model);
            let checkpoint = Target::for_model(model).map(|_| Shelf::CHECKPOINT.to_owned());
            model.wanted_quants().into_iter().chain(checkpoint).map(move |job| shelf.partial(&job))
        };
        let wanted: Vec<_> = others.iter().flat_map(workbenches).collect();
        let Some(left) = workbenches(model).find(|at| at.exists() && !wanted.contains(at)) else {
            return Ok(());
        };
        let shelf = Shelf::new(&self.data_folder, model);
        lock(&shelf, model).await?.spawn_blocking(move || delete(&left)).await
    }

    /// The entry that has this file.
    fn named_by(&self, path: &Path) -> Option<ModelRef> {
        let first = anchored(&Gguf::first_path(path)).ok()?;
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
