use headroom_core::Error;
use indicatif::HumanBytes;

use crate::Result;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {
    /// A name that `headroom models` lists, or the path that `pull` printed
    model: String,
}

pub async fn run(Args { model }: Args, context: &Context) -> Result {
    let freed =
        context.headroom.library().remove(&model.as_str().into()).await.map_err(Error::from)?;
    context.print(&format!("Removed {model}, which freed {}", HumanBytes(freed)))
}
