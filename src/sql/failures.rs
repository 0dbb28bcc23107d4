//! DataFusion's errors as ours, with a place and a remedy.

use datafusion::common::DataFusionError;

use crate::base::error::Error;
use crate::io::table::part::Part;

pub fn failure(place: &str, remedy: &str, error: &DataFusionError) -> Error {
    let problem = match error.find_root() {
        DataFusionError::External(inner) => match inner.downcast_ref() {
            Some(Error::Invalid { place, problem, remedy }) => return Error::invalid(place, problem, remedy),
            Some(Error::Interrupted) => return Error::Interrupted,
            Some(other) => return Error::engine("reading", other),
            None => inner.to_string(),
        },
        DataFusionError::ResourcesExhausted(detail) => {
            let remedy = "raise --memory-limit; sorts and groups spill to disk, but a join holds its smaller side";
            return Error::invalid(place, format!("the query needs more memory ({detail})"), remedy);
        }
        DataFusionError::Plan(problem) if problem.contains("DML not supported") => {
            return Error::invalid(
                place,
                "COPY and INSERT are not run",
                "save a result with -o, or .once at the prompt",
            );
        }
        DataFusionError::SQL(syntax, _) => syntax.to_string(),
        // Drops DataFusion's advice to change a setting that our users cannot change.
        other => other.strip_backtrace().split(" or set the datafusion").next().unwrap_or_default().to_owned(),
    };
    Error::invalid(place, problem.trim_end_matches(['.', '\n']), remedy)
}

/// DataFusion does not say which file it could not decode, so our reader looks for it.
pub fn damage_in(parts: &[Part], error: &DataFusionError) -> Option<Error> {
    let first_error = |part: &Part| part.read(0, &|_, _| true).map_or_else(Some, |mut rows| rows.find_map(Result::err));
    error.to_string().contains("Parquet error").then(|| parts.iter().find_map(first_error))?
}
