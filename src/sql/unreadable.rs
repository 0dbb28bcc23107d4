//! Columns whose values would change if they were read. A query may leave them alone, but fails if it asks for one,
//! as `SELECT *` does, so that no result lacks a column unnoticed.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::catalog::TableProvider;
use datafusion::common::{DataFusionError, Result};
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::prelude::SessionContext;

use crate::base::error::Error;
use crate::io::table::read::Table;

/// `readable` has the table's other columns.
pub fn with_refusing_columns(
    session: &SessionContext,
    readable: Arc<dyn TableProvider>,
    table: &Table,
) -> Result<Arc<dyn TableProvider>> {
    let reasons: BTreeMap<_, _> = table.unreadable().map(|it| (&it.column, &it.reason)).collect();
    if reasons.is_empty() {
        return Ok(readable);
    }
    let mut frame = session.read_table(readable)?;
    for (column, reason) in reasons {
        let place = table.path.display().to_string();
        let problem = format!("column `{column}` cannot be read unchanged, since {reason}");
        let remedy = format!("leave it out, as with SELECT * EXCLUDE (\"{column}\"), or store it as text");
        let refuse = move |_: &[ColumnarValue]| {
            Err(DataFusionError::External(Box::new(Error::invalid(&place, &problem, &remedy))))
        };
        let function = create_udf("unreadable", Vec::new(), DataType::Utf8, Volatility::Volatile, Arc::new(refuse));
        frame = frame.with_column(column, function.call(Vec::new()))?;
    }
    Ok(frame.into_view())
}
