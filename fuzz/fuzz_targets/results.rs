//! Any bytes as results to import. What is taken must list, export, and add nothing a second time.
#![no_main]

use headroom_core::results::{ExportFormat, Filter, Store};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let home = tempfile::tempdir().unwrap();
    let (store, all) = (Store::new(home.path()), Filter::default());
    let Ok(imported) = store.import(bytes, None) else { return };
    assert_eq!(store.list(&all).unwrap().len(), imported.added as usize);
    assert_eq!(store.runs(&all).unwrap().len(), imported.added as usize);
    for format in [ExportFormat::Csv, ExportFormat::Md, ExportFormat::Json] {
        let mut text = Vec::new();
        store.export(&all, format, &mut text).unwrap().unwrap();
        assert!(!str::from_utf8(&text).unwrap().contains(|c: char| c.is_control() && c != '\n'));
        if format == ExportFormat::Json {
            assert_eq!(store.import(&*text, None).unwrap().known, imported.added);
        }
    }
});
