//! The steps from a model's name to its file, under the repository's lock.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use headroom_gguf::Gguf;
use tokio::sync::watch;

use super::choice::{Checkpoint, Choice, choose};
use super::convert::{self, Recipe, Target};
use super::disk::delete;
use super::download::{bytes_present, download};
use super::error::{At, InModel, Result};
use super::hub::Hub;
use super::listing::{self, RemoteFile};
use super::lock::Lock;
use super::shelf::{SPELLING, Shelf};
use super::sources::check;
use super::{HubModel, Library, LibraryError, PullStage};

/// `report` is told the stage, the bytes done and the bytes in all.
pub(super) async fn pull(
    library: &Library,
    model: &HubModel,
    mut report: impl FnMut(PullStage, u64, u64),
) -> Result<PathBuf> {
    let shelf = Shelf::new(&library.data_folder, model);
    let waiting = || {
        report(PullStage::Waiting, 0, 0);
        Ok(())
    };
    let lock = Lock::take(&shelf, waiting).await?;
    // Whoever had the lock may have done the work.
    if let Some(path) = shelf.find(model) {
        return Ok(path);
    }
    let mut job = Job { library, shelf, lock, model, report };
    if let Some(target) = Target::for_model(model).filter(|_| job.shelf.checkpoint().is_dir()) {
        let recipe = job.read_recipe(&job.shelf.checkpoint(), target).await?;
        return job.convert(recipe).await;
    }
    (job.report)(PullStage::Listing, 0, 0);
    let hub = Hub::new(&library.hub()?, model.repo())?;
    let files = listing::list(&hub).await?;
    fs::write(job.shelf.folder.join(SPELLING), model.repo()).at(&job.shelf.folder)?;
    match choose(model, &files)? {
        Choice::Gguf { quant, files } => job.fetch_gguf(&hub, &quant, &files).await,
        Choice::Checkpoint(target, checkpoint) => {
            let recipe = job.fetch_checkpoint(&hub, target, &checkpoint).await?;
            job.convert(recipe).await
        }
    }
}

/// Files, and where each is saved.
type Batch<'a> = [(&'a RemoteFile, PathBuf)];

fn missing(batch: &Batch) -> u64 {
    let each = batch.iter().map(|(file, path)| file.size - bytes_present(file, path));
    each.fold(0, u64::saturating_add)
}

struct Job<'a, R> {
    library: &'a Library,
    shelf: Shelf,
    lock: Lock,
    model: &'a HubModel,
    report: R,
}

impl<R: FnMut(PullStage, u64, u64)> Job<'_, R> {
    async fn fetch_gguf(
        &mut self,
        hub: &Hub,
        quant: &str,
        files: &[&RemoteFile],
    ) -> Result<PathBuf> {
        // Named by their hashes, so that a file that changed upstream is not resumed.
        let names: Vec<_> = files.iter().map(|file| file.hash.hex()).collect();
        let folder = self.shelf.workbench(quant, &names)?;
        let paths: Vec<_> = names.iter().map(|name| folder.join(name)).collect();
        let batch: Vec<_> = files.iter().copied().zip(paths.clone()).collect();
        self.shelf.check_space(missing(&batch))?;
        self.fetch(hub, &batch, 0..batch.len()).await?;
        // The hash shows only that this is what the hub holds.
        let opened = paths.iter().map(|path| fs::File::open(path).at(path));
        let model = Gguf::from_files(&opened.collect::<Result<Vec<_>>>()?);
        if let Err(cause) = check(model) {
            delete(&folder)?;
            return Err(cause).in_model(files[0].path.escape_debug());
        }
        self.shelf.publish(&paths, quant)
    }

    /// Reads the descriptions before the weights are fetched, so that a refusal comes early.
    async fn fetch_checkpoint(
        &mut self,
        hub: &Hub,
        target: Target,
        checkpoint: &Checkpoint<'_>,
    ) -> Result<Recipe> {
        for file in &checkpoint.descriptions {
            convert::check_size(&file.path, file.size)?;
        }
        let (files, described) = (checkpoint.files(), checkpoint.descriptions.len());
        let names: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
        let folder = self.shelf.workbench(Shelf::CHECKPOINT, &names)?;
        let batch: Vec<_> = files.iter().map(|&file| (file, folder.join(&file.path))).collect();
        self.shelf.check_space(missing(&batch))?;
        self.fetch(hub, &batch, 0..described).await?;
        let recipe = self.read_recipe(&folder, target).await.inspect_err(|_| {
            // The descriptions alone are not worth resuming.
            if batch[described..].iter().all(|(_, path)| !path.exists()) {
                let _ = delete(&folder);
            }
        })?;
        self.shelf.check_space(missing(&batch).saturating_add(recipe.output_bytes()))?;
        self.fetch(hub, &batch, described..batch.len()).await?;
        fs::rename(&folder, self.shelf.checkpoint()).at(&folder)?;
        Ok(recipe)
    }

    /// Downloads a part of the batch, and reports on the whole.
    async fn fetch(&mut self, hub: &Hub, batch: &Batch<'_>, part: Range<usize>) -> Result<()> {
        let total = batch.iter().map(|(file, _)| file.size).fold(0, u64::saturating_add);
        let mut present = total - missing(batch);
        for (file, path) in &batch[part] {
            let others = present.saturating_sub(bytes_present(file, path));
            let progress = |done| (self.report)(PullStage::Downloading, others + done, total);
            let left = || total - others.saturating_add(bytes_present(file, path)).min(total);
            tokio::select! {
                biased;
                question = self.library.until_metered(self.model, left) => Err(question),
                saved = download(hub, &self.lock, file, path, progress) => saved,
            }?;
            present = others + file.size;
        }
        Ok(())
    }

    fn read_recipe(
        &self,
        folder: &Path,
        target: Target,
    ) -> impl Future<Output = Result<Recipe>> + use<R> {
        let (folder, name) = (folder.to_owned(), self.model.name().to_owned());
        self.lock.spawn_blocking(move || Recipe::read(&folder, &name, target))
    }

    async fn convert(&mut self, recipe: Recipe) -> Result<PathBuf> {
        let (quant, total_bytes) = (recipe.target.name, recipe.output_bytes());
        let path = self.shelf.workbench(quant, &[])?.join("converted");
        self.shelf.check_space(total_bytes)?;
        let (written, mut watcher) = watch::channel(0);
        let shelf = self.shelf.clone();
        let converted = self.lock.spawn_blocking(move || {
            // Dropping the pull drops the watcher, and that stops the work.
            let progress = |bytes| written.send(bytes).map_err(|_| LibraryError::Cancelled);
            let outcome = recipe.convert(&shelf.checkpoint(), &path, progress);
            outcome.and_then(|()| shelf.publish(std::slice::from_ref(&path), quant)).inspect_err(
                |_| {
                    // A conversion can't be resumed, so its remains are of no use.
                    let _ = fs::remove_file(&path);
                },
            )
        });
        while watcher.changed().await.is_ok() {
            let done_bytes = *watcher.borrow_and_update();
            (self.report)(PullStage::Converting, done_bytes, total_bytes);
        }
        converted.await
    }
}
