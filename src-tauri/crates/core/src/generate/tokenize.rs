use headroom_gguf::Gguf;
use headroom_text::{EncodeOptions, Tokenizer};

use crate::{Error, Headroom, Monitor, Result};

impl Headroom {
    /// The ids of `text`. Only the tokenizer is read, so the engine need not know the model.
    pub async fn tokenize(
        &self,
        model: &str,
        text: String,
        options: EncodeOptions,
        monitor: &Monitor,
    ) -> Result<Vec<u32>> {
        let path = self.locate(model, monitor).await?;
        self.worker
            .run(move |_| {
                let read = || Ok(Tokenizer::from_metadata(&Gguf::open(&path)?.header().metadata)?);
                let tokenizer = read().map_err(|error: Error| error.about(path.display()))?;
                Ok(tokenizer.encode(&text, options)?)
            })
            .await
    }
}
