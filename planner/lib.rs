//! DataFusion's SQL planner is generic and async, so it is compiled in the crate that calls it. Called from
//! gner-pipe, it would be optimised fully, and be nearly half of that crate's code. Here it is left unoptimised.

use std::pin::Pin;

use datafusion::error::Result;
use datafusion::prelude::{DataFrame, SQLOptions, SessionContext};

/// The box keeps the future's code in this crate.
pub fn plan<'a>(
    session: &'a SessionContext,
    sql: &'a str,
    options: SQLOptions,
) -> Pin<Box<dyn Future<Output = Result<DataFrame>> + 'a>> {
    Box::pin(session.sql_with_options(sql, options))
}
