use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::sandbox::{Sandbox, model};
use crate::server::{Fault, Server};

const MODEL: &str = "owner/Tiny:Q8_0";

fn hub() -> Server {
    Server::start([("tiny-Q8_0.gguf", model())])
}

fn pull(sandbox: &Sandbox, hub: &Server) -> Command {
    let mut command = sandbox.command(&format!("pull {MODEL}"));
    command.env("HF_ENDPOINT", &hub.address).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Once it has saved 5,000 bytes.
fn stalled_pull(sandbox: &Sandbox, hub: &Server) -> Child {
    hub.state().faults.push_back(Fault::StallAfter(5000));
    let child = pull(sandbox, hub).spawn().unwrap();
    let saved = || {
        let folder = fs::read_dir(sandbox.path("home/models/v1/owner--tiny/Q8_0.partial")).ok();
        folder?.next()?.ok()?.metadata().ok().map(|file| file.len())
    };
    let start = Instant::now();
    while saved() != Some(5000) {
        assert!(start.elapsed() < Duration::from_secs(20), "{:?}", saved());
        thread::sleep(Duration::from_millis(10));
    }
    child
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_stalled_download_and_the_next_carries_on_its_file() {
    let (sandbox, hub) = (Sandbox::new(), hub());
    let first = stalled_pull(&sandbox, &hub);
    crate::sandbox::interrupt(&first);
    assert_eq!(first.wait_with_output().unwrap().status.code(), Some(130));
    assert!(pull(&sandbox, &hub).output().unwrap().status.success());
    assert_eq!(hub.downloads().iter().map(|got| got.from).collect::<Vec<_>>(), [0, 5000]);
}

#[test]
fn a_pull_that_waits_for_a_killed_one_carries_on_its_file() {
    let (sandbox, hub) = (Sandbox::new(), hub());
    let mut first = stalled_pull(&sandbox, &hub);
    let mut second = pull(&sandbox, &hub).spawn().unwrap();
    let mut line = String::new();
    let mut notes = std::io::BufReader::new(second.stderr.take().unwrap());
    std::io::BufRead::read_line(&mut notes, &mut line).unwrap();
    assert!(line.starts_with("Waiting for another download"), "{line}");
    first.kill().and_then(|()| first.wait()).unwrap();

    let path = String::from_utf8(second.wait_with_output().unwrap().stdout).unwrap();
    assert!(fs::read(path.trim_end()).unwrap() == model());
    assert_eq!(hub.downloads().iter().map(|got| got.from).collect::<Vec<_>>(), [0, 5000]);
    sandbox.succeed(&format!("rm {MODEL}"));
    assert_eq!(fs::read_dir(sandbox.path("home/models/v1")).unwrap().count(), 0);
}

#[test]
fn a_pull_goes_through_the_proxy_that_the_environment_names() {
    let (sandbox, hub, proxy) = (Sandbox::new(), hub(), hub());
    let mut command = pull(&sandbox, &hub);
    command.env("HTTP_PROXY", &proxy.address).env_remove("NO_PROXY").env_remove("no_proxy");
    assert!(command.output().unwrap().status.success());
    assert_eq!((hub.state().requests.len(), proxy.downloads().len()), (0, 1));
}

#[test]
fn an_import_runs_by_its_name_and_rm_spares_the_original() {
    let sandbox = Sandbox::new();
    for import in ["import m.gguf", "import --in-place ."] {
        assert_eq!(sandbox.succeed(import).out, "local:m\n");
        sandbox.succeed("run -m local:m -p Hi -n 1 --device cpu");
        sandbox.succeed("rm local:m");
        sandbox.fail("rm local:m", &["local:m is not in the library"]);
        sandbox.fail("rm m.gguf", &["m.gguf is not in the library"]);
        assert!(fs::read(sandbox.path("m.gguf")).unwrap() == model());
    }
    sandbox.write("empty/notes.txt", "");
    sandbox.fail("import empty", &["found no .gguf model"]);
    sandbox.fail("import empty/notes.txt", &["notes.txt", "not a GGUF file"]);
    sandbox.fail("import none.gguf", &["none.gguf"]);
}

#[cfg(unix)]
#[test]
fn other_apps_models_are_used_in_place() {
    let sandbox = Sandbox::new();
    let repo = ".cache/huggingface/hub/models--owner--Tiny";
    sandbox.write(&format!("{repo}/blobs/abc"), model());
    for revision in ["old", "new"] {
        let snapshot = sandbox.path(&format!("{repo}/snapshots/{revision}"));
        fs::create_dir_all(&snapshot).unwrap();
        std::os::unix::fs::symlink("../../blobs/abc", snapshot.join("tiny-Q8_0.gguf")).unwrap();
    }
    sandbox.write(".lmstudio/models/owner/repo/studio.gguf", model());
    sandbox.write(".lmstudio/models/owner/repo/broken.gguf", "");
    let mut command = sandbox.command("import --other-apps");
    for variable in ["XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"] {
        command.env_remove(variable);
    }
    let output = command.env("HOME", sandbox.path("")).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "local:tiny-q8_0\nlocal:studio\n");
    sandbox.succeed("rm local:tiny-q8_0");
    assert!(sandbox.path(&format!("{repo}/snapshots/new/tiny-Q8_0.gguf")).is_file());
}

#[test]
fn a_stored_model_needs_no_hub_and_any_other_does() {
    let sandbox = Sandbox::new();
    sandbox.write("home/models/v1/owner--tiny/tiny-Q8_0.gguf", model());
    let path = sandbox.succeed("pull owner/Tiny:Q8_0").out;
    assert!(std::fs::read(path.trim_end()).unwrap() == model());

    let missing = sandbox.run("pull owner/Tiny:F16");
    assert_eq!((missing.status, &*missing.out), (Some(1), ""));
    assert!(missing.err.contains("HF_ENDPOINT must be an address"), "{}", missing.err);
    sandbox.fail("pull tiny", &["no file \"tiny\"", "owner/repo"]);
}
