//! Makes a library's panic on one document that document's error.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::flaws::damaged;
use crate::formats::documents::document::Converted;

thread_local! {
    static IS_CONVERTING: Cell<bool> = const { Cell::new(false) };
}

/// Other panics still reach the host program's hook.
fn silence_ours() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_CONVERTING.get() {
            earlier(panic);
        }
    }));
}

pub fn caught<T>(convert: impl FnOnce() -> Converted<T>) -> Converted<T> {
    static SILENCED: Once = Once::new();
    // The fuzzer's hook aborts, and so reports what would be caught here.
    if !cfg!(feature = "fuzz") {
        SILENCED.call_once(silence_ours);
    }
    IS_CONVERTING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(convert));
    IS_CONVERTING.set(false);
    // The panic's message is left out, since it may quote any length of the document.
    outcome.unwrap_or_else(|_| Err(damaged("file", "its reader failed on it")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_and_the_next_document_is_read() {
        assert_eq!(caught::<()>(|| panic!("index out of bounds")).unwrap_err().reason, "damaged");
        assert_eq!(caught(|| Ok(1)).unwrap(), 1);
    }
}
