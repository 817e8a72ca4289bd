//! A model is mapped, so a file that shrinks under a running job ends the process by a signal.

const MESSAGE: &str = "\nerror: a model's file was overwritten, or its disk removed, while it was \
    in use. Try again once the file is whole\n";

/// Has that end with a message and status 1.
pub fn explain() {
    extern "C" fn report(_: libc::c_int) {
        // SAFETY: both calls may be made in a signal handler, and the message is static.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    // SAFETY: the handler has the signature that `signal` expects, and touches no shared state.
    unsafe { libc::signal(libc::SIGBUS, report as *const () as libc::sighandler_t) };
}
