//! Shared processes that must end with the test binary, although statics are never dropped.

use std::fs::File;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// A shell that holds a pipe from this process, and acts when it closes.
pub struct Tethered(Child);

impl Tethered {
    pub fn spawn(folder: &Path, program: &str, arguments: &str) -> Self {
        let log = File::create(folder.join(format!("{}.log", program.rsplit('/').next().unwrap()))).unwrap();
        let script =
            r#"command -v "$0" >/dev/null || exit 127; "$0" "$@" & read -r _; kill -QUIT $!; sleep 0.2; kill -KILL $!"#;
        let mut shell = Command::new("sh");
        shell.args(["-c", script, program]).args(arguments.split_whitespace()).current_dir(folder);
        let mut tethered =
            Self(shell.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert!(tethered.0.try_wait().unwrap().is_none(), "{program} is not on PATH; run the tests with scripts/test");
        tethered
    }

    /// A folder that is removed once this process has ended.
    pub fn folder() -> (PathBuf, Self) {
        let path = tempfile::Builder::new().prefix("parapet-shared").tempdir().unwrap().keep();
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"read -r _; sleep 1; rm -rf "$0""#]).arg(&path);
        (path, Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()))
    }
}

pub fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|listener| listener.local_addr().unwrap().port())
}
