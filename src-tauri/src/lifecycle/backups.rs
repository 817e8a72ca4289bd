//! Keeps the models and the hub's token out of iCloud and Time Machine.

use std::path::Path;

use objc2_foundation::{NSNumber, NSString, NSURL, NSURLIsExcludedFromBackupKey};

/// After a failure, the next launch tries again.
pub fn exclude(folder: &Path) {
    let _ = std::fs::create_dir_all(folder);
    let url = NSURL::fileURLWithPath(&NSString::from_str(&folder.to_string_lossy()));
    let yes = NSNumber::new_bool(true);
    // SAFETY: the key is a constant of Foundation, and its value is a boolean NSNumber.
    let _ = unsafe { url.setResourceValue_forKey_error(Some(&yes), NSURLIsExcludedFromBackupKey) };
}
