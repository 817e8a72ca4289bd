//! `tokenizer.ggml.merges`: the pairs of tokens that join, best first.

use hashbrown::HashMap;
use headroom_gguf::{Metadata, Strings};

use crate::TextError;
use crate::limits::{MAX_TOKEN_BYTES, check_file};
use crate::merge::{Join, Symbol};
use crate::vocabulary::{Unspell, Vocabulary};

pub(crate) struct MergeList(HashMap<(u32, u32), Join>);

impl MergeList {
    pub fn read(
        metadata: &Metadata,
        vocabulary: &Vocabulary,
        unspell: Unspell,
    ) -> Result<Self, TextError> {
        let merges: &Strings = metadata.require("tokenizer.ggml.merges")?;
        let mut joins = HashMap::with_capacity(merges.len());
        let mut bytes = Vec::new();
        for (rank, merge) in (0..).zip(merges.iter()) {
            check_file(merge.len().saturating_sub(1), MAX_TOKEN_BYTES, "bytes in one merge")?;
            let (left, right) = merge.split_once(' ').ok_or_else(|| {
                TextError::Malformed(format!("the merge {merge:?} is not a pair"))
            })?;
            bytes.clear();
            unspell(left, &mut bytes);
            let middle = bytes.len();
            unspell(right, &mut bytes);
            let parts = [&bytes[..middle], &bytes[middle..], &bytes];
            if let [Some(left), Some(right), Some(token)] = parts.map(|part| vocabulary.find(part))
            {
                joins.entry((left, right)).or_insert(Join { rank, token });
            }
        }
        Ok(Self(joins))
    }

    pub fn join(&self, left: Symbol, right: Symbol) -> Option<Join> {
        self.0.get(&(left.token?, right.token?)).copied()
    }
}
