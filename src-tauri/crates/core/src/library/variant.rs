//! The names by which a repository's GGUFs go.

use headroom_gguf::ShardName;

/// The label of a file whose name gives no quantisation.
pub(super) const BASE: &str = "BASE";

/// `Q4_K_M` for `Llama-3.2-1B-Q4_K_M.gguf`. Files that are not models have none.
pub(super) fn quant_of(path: &str) -> Option<String> {
    let name = path.rsplit('/').next()?.to_ascii_uppercase();
    if !name.ends_with(".GGUF") || name.contains("MMPROJ") {
        return None;
    }
    let parts: Vec<_> = stem(&name).split(['-', '.']).collect();
    let Some(at) = parts.iter().rposition(|part| is_quant(part)) else {
        return (!name.contains("IMATRIX")).then(|| BASE.to_owned());
    };
    // Unsloth's mixes share their names with llama.cpp's, and are told apart by this prefix.
    Some(if parts[..at].ends_with(&["UD"]) {
        parts[at - 1..=at].join("-")
    } else {
        parts[at].into()
    })
}

pub(crate) fn is_quant(part: &str) -> bool {
    let numbered = |kind: &&str| {
        part.strip_prefix(*kind).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["Q", "IQ", "TQ", "F", "BF", "FP", "MXFP", "NVFP"].iter().any(numbered)
        && part.len() <= 16
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A label made of a file's whole path.
pub(super) fn long_label(path: &str) -> String {
    safe_name(stem(path)).to_ascii_uppercase()
}

/// The last 80 or so characters of `text`, with those that a hub name can't hold replaced.
pub(super) fn safe_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
    let words = words.map(|word| word.split('.').filter(|part| !part.is_empty()));
    let words = words.map(|parts| parts.collect::<Vec<_>>().join("."));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name = name[name.len().saturating_sub(80)..].trim_start_matches(['-', '.']);
    let name = if name.is_empty() { "model" } else { name }.to_owned();
    // Such a name would be taken for a path or a shard's.
    let misleads = stem(&name) != name || ShardName::parse(&format!("{name}.gguf")).is_some();
    if misleads { name + "_" } else { name }
}

/// A GGUF's name without its extension and its shard numbers.
pub(super) fn stem(path: &str) -> &str {
    let whole = path.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("gguf"));
    ShardName::parse(path).map_or(whole.map_or(path, |(stem, _)| stem), |shard| shard.stem)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::HubModel;

    #[test]
    fn a_file_name_gives_its_quantisation() {
        for (path, quant) in [
            ("Llama-3.2-1B-Instruct-Q2_K_L.gguf", Some("Q2_K_L")),
            ("Qwen3-0.6B-UD-IQ1_S.gguf", Some("UD-IQ1_S")),
            ("granite-4.0-h-1b-bf16.gguf", Some("BF16")),
            ("llama-2-7b.Q4_0.gguf", Some("Q4_0")),
            ("tiny-Q4_K_M-imatrix.gguf", Some("Q4_K_M")),
            ("Q8_0/big-Q8_0-00002-of-00003.gguf", Some("Q8_0")),
            ("Bonsai-1.7B.gguf", Some("BASE")),
            ("mmproj-F16.gguf", None),
            ("imatrix_unsloth.gguf", None),
            ("notes-Q8_0.md", None),
        ] {
            assert_eq!(quant_of(path).as_deref(), quant, "{path}");
        }
    }

    #[test]
    fn any_text_gives_a_name_that_can_be_typed_and_stored() {
        let mut rng = fastrand::Rng::with_seed(1);
        let letters: Vec<_> = "aZ0_.-/\\: \n\u{0}é模".chars().collect();
        for _ in 0..2000 {
            let text: String = (0..rng.usize(..200)).map(|_| letters[rng.usize(..14)]).collect();
            assert!(format!("a/b:{}", safe_name(&text)).parse::<HubModel>().is_ok(), "{text:?}");
        }
    }
}
