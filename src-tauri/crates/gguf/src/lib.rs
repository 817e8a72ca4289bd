//! The GGUF file format: header, shards, block types and writer.

mod blocks;
mod codebook;
mod codes;
mod error;
mod file;
mod header;
mod limits;
mod metadata;
mod parse;
mod quantize;
mod shards;
mod tensor_type;
mod writer;

pub use blocks::{SUB_BLOCK, Unpacked};
pub use codebook::{Codebook, IQ4_LEVELS};
pub use codes::Codes;
pub use error::GgufError;
pub use file::Gguf;
pub use header::{ForeignTensor, Header, TensorInfo};
pub use metadata::{Array, FromValue, LongText, Metadata, Strings, Value};
pub use shards::{ShardName, Shards};
pub use tensor_type::TensorType;
pub use writer::Writer;
