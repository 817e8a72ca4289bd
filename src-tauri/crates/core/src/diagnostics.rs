//! What a report of a fault needs, with nothing that identifies the user.

use serde_json::{Value, json};

use crate::job::trace;
use crate::results::{Filter, RunStatus, anonymous};
use crate::{Headroom, Result};

const KEPT_FAILURES: u32 = 10;

impl Headroom {
    /// JSON that Perfetto also opens. A part that can't be read holds its error.
    pub async fn diagnostics(&self) -> String {
        let failed = Filter {
            status: Some(RunStatus::Failed),
            imported: Some(false),
            limit: Some(KEPT_FAILURES),
            ..Filter::default()
        };
        let mut report: Value = serde_json::from_str(&trace::export()).unwrap_or(json!({}));
        report["headroom"] = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "device": part(self.device_card().await),
            "preferences": part(self.preferences()),
            "failures": part(self.results().list(&failed)),
            "log": trace::lines(),
        });
        hide(&mut report, &self.library.tokens());
        format!("{report:#}")
    }
}

fn part(read: Result<impl serde::Serialize>) -> Value {
    read.map_or_else(|error| json!({ "error": error.message }), |value| json!(value))
}

fn hide(value: &mut Value, tokens: &[String]) {
    match value {
        Value::String(text) => *text = anonymous(text, tokens),
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, tokens)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide(field, tokens)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_token_and_folders_are_hidden_at_any_depth() {
        let home = tempfile::tempdir().unwrap();
        let library = crate::library::Library::new(home.path(), Default::default());
        library.set_account("", Some("a.b+c=")).unwrap();
        let mut report = json!({ "log": ["sent a.b+c= for /home/zoë/models/m.gguf"] });
        hide(&mut report, &library.tokens());
        assert_eq!(report, json!({ "log": ["sent [token] for m.gguf"] }));
    }
}
