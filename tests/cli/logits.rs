use std::fs;

use crate::sandbox::{Sandbox, VOCABULARY};

const LOGITS: &str = "logits -m m.gguf --ids ids --out out --device cpu -ub 2";

#[test]
fn ids_saved_on_windows_give_the_same_logits() {
    let sandbox = Sandbox::new();
    let [clean, windows] = ["5 6 7", "\u{feff}5\r\n6\t7\r\n\r\n"].map(|ids| {
        sandbox.write("ids", ids);
        sandbox.succeed(LOGITS);
        fs::read(sandbox.path("out")).unwrap()
    });
    assert_eq!(clean.len(), 3 * VOCABULARY * size_of::<f32>());
    assert!(clean == windows);
}

#[test]
fn a_failure_leaves_the_old_output_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("out", "kept");
    for (ids, cause) in
        [("1 2 3 4 301", "301"), ("1, 2", "\"1,\""), ("-1", "\"-1\""), (" ", "no token ids")]
    {
        sandbox.write("ids", ids);
        sandbox.fail(LOGITS, &[cause]);
        assert_eq!(fs::read_to_string(sandbox.path("out")).unwrap(), "kept");
        assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 3);
    }
    sandbox.write("ids", vec![b' '; 17 << 20]);
    sandbox.fail(LOGITS, &["ids", "over 16 MiB"]);
}
