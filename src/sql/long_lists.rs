//! Keeps a filter with a long `IN` list linear. To estimate its rows, DataFusion compares each value with every other,
//! but not in `(… IN …) IS TRUE`, which keeps the same rows.

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan};
use datafusion::prelude::DataFrame;

/// A shorter list is left for DataFusion to skip row groups with.
const LONG_LIST: usize = 500;

fn is_long_list(condition: &Expr) -> bool {
    matches!(condition, Expr::InList(values) if values.list.len() > LONG_LIST)
}

fn rewrite(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Filter(filter) = &node else { return Ok(Transformed::no(node)) };
    let conditions = split_conjunction(&filter.predicate);
    let has_long_list = conditions.iter().copied().any(is_long_list);
    let wrapped = conditions.into_iter().map(|it| if is_long_list(it) { it.clone().is_true() } else { it.clone() });
    match conjunction(wrapped.filter(|_| has_long_list)) {
        Some(all) => Ok(Transformed::yes(LogicalPlan::Filter(Filter::try_new(all, filter.input.clone())?))),
        None => Ok(Transformed::no(node)),
    }
}

pub fn without_estimates(frame: DataFrame) -> Result<DataFrame> {
    let (state, plan) = frame.into_parts();
    Ok(DataFrame::new(state, plan.transform_up_with_subqueries(rewrite)?.data))
}
