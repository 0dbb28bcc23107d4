//! What object_store's errors mean. It keeps their statuses and S3's codes private, but for their text.

use object_store::Error as StoreError;
use object_store::client::HttpError;

use crate::base::error::Fault;

fn has_status(error: &StoreError, statuses: &[u16]) -> bool {
    let text = error.to_string();
    statuses.iter().any(|status| text.contains(&format!("status code: {status}")))
}

/// The code is in the reply's XML, or beside a key that a request could not delete.
fn has_code(error: &StoreError, codes: &[&str]) -> bool {
    let text = error.to_string();
    codes.iter().any(|code| text.contains(&format!("<Code>{code}</Code>")) || text.contains(&format!("(code: {code})")))
}

/// Whether the store itself says that the request should be sent again.
pub fn asks_for_retry(error: &StoreError) -> bool {
    // S3's 409 means that another write was under way.
    let is_conflict = matches!(error, StoreError::AlreadyExists { .. }) && !has_object_already(error);
    is_conflict || has_code(error, &["RequestTimeout", "SlowDown", "InternalError", "ServiceUnavailable"])
}

/// Whether the connection failed, or a server on the way. Any other reply would be the same next time.
pub fn is_silence(error: &StoreError) -> bool {
    let first: &(dyn std::error::Error + 'static) = error;
    let mut causes = std::iter::successors(Some(first), |cause| cause.source());
    causes.any(|cause| cause.is::<HttpError>()) || has_status(error, &[408, 429, 500, 502, 503, 504])
}

/// object_store gives this one error both for a failed `If-None-Match`, which it wraps, and for S3's 409.
pub fn has_object_already(error: &StoreError) -> bool {
    matches!(error, StoreError::AlreadyExists { source, .. } if source.is::<StoreError>())
}

pub fn explain(error: &StoreError) -> Fault {
    let is_denied = has_status(error, &[400, 401, 403]) || has_code(error, &["AccessDenied"]);
    match error {
        _ if has_code(error, &["NoSuchBucket"]) => Fault::new("no such bucket", "check its name, and AWS_ENDPOINT_URL"),
        _ if is_denied && error.to_string().contains("DeleteObjects") => Fault::new(
            "the store denies access for deleting, which writing a folder needs",
            "use credentials that have s3:DeleteObject, or write a single .parquet file",
        ),
        StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. } => {
            Fault::new("the store denies access", "check the credentials, and what they allow")
        }
        _ if is_denied => Fault::new(
            format!("the store denies access ({error})"),
            "check the credentials, their expiry and what they allow",
        ),
        _ if is_absent(error) || has_status(error, &[404]) => Fault::new("no such object or bucket", "check the path"),
        StoreError::Precondition { .. } => Fault::new("the object changed while it was read", "run again"),
        other => Fault::new(other, "check the bucket's name, the credentials, AWS_REGION and AWS_ENDPOINT_URL"),
    }
}

pub fn is_absent(error: &StoreError) -> bool {
    matches!(error, StoreError::NotFound { .. })
}
