use std::borrow::Cow;

use headroom_gguf::Metadata;

use crate::bpe::{self, Bpe};
use crate::limits::check_text;
use crate::merge::Merger;
use crate::reasoning::Markers;
use crate::sentencepiece::{self, SentencePiece};
use crate::special::{Part, SpecialTokens, reveal};
use crate::vocabulary::{Vocabulary, named_token};
use crate::{Detokenizer, PreTokenizer, TextError, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodeOptions {
    /// Start with the BOS token if the model wants one and the text doesn't already.
    pub add_bos: bool,
    /// Read the spelling of a control token, such as `<|im_end|>`, as that token.
    pub parse_special: bool,
}

enum Model {
    Bpe(Box<Bpe>),
    SentencePiece(Box<SentencePiece>),
}

/// A model's tokenizer. It needs nothing from the file but the `tokenizer.*` metadata.
pub struct Tokenizer {
    vocabulary: Vocabulary,
    model: Model,
    control: SpecialTokens,
    user_defined: SpecialTokens,
    /// The BOS token, if the model wants it at the start.
    leading_bos: Option<u32>,
    markers: Option<Markers>,
}

impl Tokenizer {
    pub fn from_metadata(metadata: &Metadata) -> Result<Self, TextError> {
        let declared_bos = metadata.get("tokenizer.ggml.add_bos_token")?;
        let (model, vocabulary, adds_bos) = match metadata.require("tokenizer.ggml.model")? {
            "gpt2" => {
                let pre = PreTokenizer::named(metadata.require("tokenizer.ggml.pre")?)?;
                let vocabulary = Vocabulary::read(metadata, bpe::unspell)?;
                let model = Bpe::read(metadata, &vocabulary, pre)?;
                (Model::Bpe(model.into()), vocabulary, declared_bos.unwrap_or(pre.adds_bos))
            }
            "llama" => {
                let vocabulary = Vocabulary::read(metadata, sentencepiece::unspell)?;
                let model = SentencePiece::read(metadata, &vocabulary)?;
                (Model::SentencePiece(model.into()), vocabulary, declared_bos.unwrap_or(true))
            }
            "gemma4" => {
                let vocabulary = Vocabulary::read(metadata, sentencepiece::unspell)?;
                let model = SentencePiece::read_merges(metadata, &vocabulary)?;
                // The first files declare no BOS, and llama.cpp overrides that too.
                (Model::SentencePiece(model.into()), vocabulary, true)
            }
            other => return Err(TextError::UnknownTokenizer(other.to_owned())),
        };
        Ok(Self {
            control: SpecialTokens::new(vocabulary.pieces(TokenKind::is_control))?,
            user_defined: SpecialTokens::new(
                vocabulary.pieces(|kind| kind == TokenKind::UserDefined),
            )?,
            leading_bos: named_token(metadata, "bos")?.filter(|_| adds_bos),
            markers: Markers::find(|spelling| vocabulary.find_special(spelling)),
            vocabulary,
            model,
        })
    }

    /// Every token that ends a reply, in ascending order.
    pub fn stop_tokens(&self) -> &[u32] {
        self.vocabulary.stop_tokens()
    }

    pub fn encode(&self, text: &str, options: EncodeOptions) -> Result<Vec<u32>, TextError> {
        self.encode_with(text, options, |run| run.into())
    }

    /// A floor under the length of the text's encoding, found many times faster than that.
    pub fn fewest_tokens(&self, text: &str) -> usize {
        // A byte makes up at least this share of a token.
        let mut shares = [f64::INFINITY; 256];
        for (_, piece) in self.vocabulary.pieces(|_| true) {
            for &byte in piece {
                shares[usize::from(byte)] = shares[usize::from(byte)].min(1.0 / piece.len() as f64);
            }
        }
        // SentencePiece reads its own sign for a space as one byte.
        let bytes = text.split(sentencepiece::SPACE).flat_map(str::bytes);
        let shares = bytes.map(|byte| shares[usize::from(byte)]).filter(|share| share.is_finite());
        shares.sum::<f64>() as usize
    }

    /// Turns generated tokens back into text, one at a time.
    pub fn detokenizer(&self) -> Detokenizer<'_> {
        Detokenizer::new(&self.vocabulary, self.markers)
    }

    /// For the reply to `prompt`. If the prompt opens the reasoning, the reply's text does too.
    pub fn detokenizer_after(&self, prompt: &[u32]) -> Detokenizer<'_> {
        self.detokenizer().after(prompt)
    }

    /// Whether a reply's `<think>` is other than what the model wrote.
    pub(crate) fn respells_reasoning(&self) -> bool {
        self.markers.is_some()
    }

    pub(crate) fn control_tokens(&self) -> &SpecialTokens {
        &self.control
    }

    /// Reads what [`Self::control_tokens`] has disguised as plain text, whatever it spells.
    pub(crate) fn encode_disguised(&self, prompt: &str) -> Result<Vec<u32>, TextError> {
        self.encode_with(prompt, EncodeOptions { add_bos: true, parse_special: true }, reveal)
    }

    /// `prepare` sees each run of text between control tokens before it is encoded.
    fn encode_with(
        &self,
        text: &str,
        options: EncodeOptions,
        prepare: fn(&str) -> Cow<'_, str>,
    ) -> Result<Vec<u32>, TextError> {
        check_text(text.len())?;
        let (mut merger, mut ids) = (Merger::default(), Vec::new());
        if options.parse_special {
            for part in self.control.split(text) {
                match part {
                    Part::Token(id) => ids.push(id),
                    Part::Text(run) => self.encode_plain(&prepare(run), &mut merger, &mut ids),
                }
            }
        } else {
            self.encode_plain(&prepare(text), &mut merger, &mut ids);
        }
        if let Some(bos) = self.leading_bos
            && options.add_bos
            && ids.first() != Some(&bos)
        {
            ids.insert(0, bos);
        }
        Ok(ids)
    }

    fn encode_plain(&self, text: &str, merger: &mut Merger, ids: &mut Vec<u32>) {
        for part in self.user_defined.split(text) {
            match (part, &self.model) {
                (Part::Token(id), _) => ids.push(id),
                (Part::Text(run), Model::Bpe(model)) => {
                    model.encode(&self.vocabulary, run, merger, ids)
                }
                (Part::Text(run), Model::SentencePiece(model)) => {
                    model.encode(&self.vocabulary, run, merger, ids)
                }
            }
        }
    }
}
