//! A checkpoint's BPE tokenizer and chat template, as GGUF metadata.

use std::path::Path;

use headroom_gguf::{Metadata, Strings};
use headroom_text::{TextError, TokenKind, Tokenizer};
use serde::Deserialize;
use serde_json::Value;

use super::config::Config;
use super::description::{Setting, lacks, read_json, read_text};
use super::tokenizer_file::{AddedToken, SPACE, TokenizerFile, steps};
use super::{Result, inconvertible};

/// `tokenizer_config.json`
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    bos_token: Setting,
    eos_token: Setting,
    unk_token: Setting,
    pad_token: Setting,
    add_bos_token: Setting,
    chat_template: Setting,
}

/// `generation_config.json`
#[derive(Default, Deserialize)]
#[serde(default)]
struct Generation {
    eos_token_id: Setting,
}

pub(super) fn describe(checkpoint: &Path, config: &Config, metadata: &mut Metadata) -> Result<()> {
    let file: TokenizerFile =
        read_json(checkpoint, "tokenizer.json")?.ok_or_else(|| lacks("tokenizer.json"))?;
    let settings: Settings = read_json(checkpoint, "tokenizer_config.json")?.unwrap_or_default();
    let generation: Generation =
        read_json(checkpoint, "generation_config.json")?.unwrap_or_default();

    file.describe_pieces(config.vocab_size, metadata)?;
    let (tokens, kinds) = file.tokens(config.vocab_size)?;
    let id_of = |named: &Value| {
        let spelling = named.as_str().or(named["content"].as_str())?;
        tokens.iter().position(|token| token == spelling).map(|id| id as u32)
    };
    let leading = file.leading_token()?;
    drop(file);
    let bos = leading.or(id_of(&settings.bos_token)).or(config.bos_token_id);
    let stops =
        stop_tokens(id_of(&settings.eos_token), [&generation.eos_token_id, &config.eos_token_id])?;
    let named = [
        ("bos", bos),
        ("unknown", id_of(&settings.unk_token)),
        ("padding", id_of(&settings.pad_token)),
    ];
    let named = named.into_iter().filter_map(|(name, id)| Some((name, id?)));
    for (name, id) in named.chain(["eos", "eot", "eom"].into_iter().zip(stops)) {
        metadata.insert(format!("tokenizer.ggml.{name}_token_id"), id);
    }
    metadata.insert(
        "tokenizer.ggml.add_bos_token",
        leading.is_some() || *settings.add_bos_token == true,
    );
    metadata.insert("tokenizer.ggml.tokens", tokens);
    metadata.insert("tokenizer.ggml.token_type", kinds);

    let own_file = read_text(checkpoint, "chat_template.jinja")?;
    if let Some(template) = own_file.as_deref().or(default_template(&settings.chat_template)) {
        metadata.insert("tokenizer.chat_template", template);
    }
    // The error's own advice is for a GGUF.
    Tokenizer::from_metadata(metadata).map(drop).map_err(|error| match error {
        TextError::OverLimit { found, limit, what } => {
            inconvertible(format!("it has {found} {what}, over the limit of {limit}"))
        }
        TextError::Malformed(fault) => inconvertible(format!("its tokenizer is damaged: {fault}")),
        other => inconvertible(other),
    })
}

impl TokenizerFile {
    /// One entry for each row of the embedding, which can have more rows than there are tokens.
    fn tokens(&self, rows: u32) -> Result<(Strings, Vec<i32>)> {
        if let Some(token) =
            self.added_tokens.iter().find(|token| token.lstrip || token.rstrip || token.single_word)
        {
            return Err(inconvertible(format!(
                "the token {} depends on the spaces around it",
                quoted(&token.content)
            )));
        }
        let spelled = self.model.byte_fallback;
        let normal = self.model.vocab.iter().map(|(text, id)| {
            let is_byte =
                spelled && text.len() == 6 && text.starts_with("<0x") && text.ends_with('>');
            (*id, &**text, if is_byte { TokenKind::Byte } else { TokenKind::Normal })
        });
        // Gemma's text-only models have no row for this token, which their tokenizer keeps.
        let has_row =
            |token: &&AddedToken| token.id < rows || token.content != "<image_soft_token>";
        let added = self.added_tokens.iter().filter(has_row).map(
            |AddedToken { id, content, special, .. }| {
                // Some checkpoints forget to flag their turn markers.
                let is_control = *special || content.starts_with("<|") && content.ends_with("|>");
                (
                    *id,
                    content.as_str(),
                    if is_control { TokenKind::Control } else { TokenKind::UserDefined },
                )
            },
        );
        let mut entries = vec![None; rows as usize];
        for (id, text, kind) in normal.chain(added) {
            let beyond =
                || inconvertible(format!("the token {} is number {id}, of {rows}", quoted(text)));
            *entries.get_mut(id as usize).ok_or_else(beyond)? = Some((text, kind));
        }
        let mut tokens = Strings::default();
        for (id, entry) in entries.iter().enumerate() {
            match entry {
                // Readers look for these in the text as it was typed.
                Some((text, TokenKind::UserDefined)) if spelled => {
                    tokens.push(&text.replace(SPACE, " "))
                }
                Some((text, _)) => tokens.push(text),
                None => tokens.push(&format!("[PAD{id}]")),
            }
        }
        let kinds =
            entries.iter().map(|entry| entry.map_or(TokenKind::Unused, |(_, kind)| kind) as i32);
        Ok((tokens, kinds.collect()))
    }

    /// The token that the tokenizer puts before every text.
    fn leading_token(&self) -> Result<Option<u32>> {
        let Some(step) = steps(&self.post_processor, "processors")
            .iter()
            .find(|step| step["type"] != "ByteLevel")
        else {
            return Ok(None);
        };
        let is_text = |part: &Value| part["Sequence"].is_object();
        let unknown = || inconvertible("its tokenizer adds more to a text than one leading token");
        match step["single"].as_array().map_or(&[][..], Vec::as_slice) {
            [text] if is_text(text) => Ok(None),
            [token, text] if is_text(text) => {
                let name = token["SpecialToken"]["id"].as_str().ok_or_else(unknown)?;
                let [id] = Deserialize::deserialize(&step["special_tokens"][name]["ids"])
                    .map_err(|_| unknown())?;
                Ok(Some(id))
            }
            _ => Err(unknown()),
        }
    }
}

fn quoted(token: &str) -> String {
    format!("{:?}", &token[..token.floor_char_boundary(80)])
}

/// The tokenizer's own EOS first, then the ids in `listed`, each an id or a list of ids.
fn stop_tokens(eos: Option<u32>, listed: [&Value; 2]) -> Result<Vec<u32>> {
    let mut stops = Vec::from_iter(eos);
    let ids = listed
        .into_iter()
        .flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
    for id in ids.filter_map(|id| u32::deserialize(id).ok()) {
        if !stops.contains(&id) {
            stops.push(id);
        }
        if stops.len() > 3 {
            return Err(inconvertible("it has more stop tokens than the three that a GGUF names"));
        }
    }
    Ok(stops)
}

/// `chat_template` is a template, or a list of named ones.
fn default_template(templates: &Value) -> Option<&str> {
    let named = || {
        templates.as_array()?.iter().find(|entry| entry["name"] == "default")?["template"].as_str()
    };
    templates.as_str().or_else(named)
}
