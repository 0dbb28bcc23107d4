//! Plans a query so that few rows reach a model. A call costs thousands of times what any other expression does.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::prelude::DataFrame;

use super::functions::models::MODEL_FUNCTIONS;

const BATCH_ROWS: usize = 1024;
/// A `LIMIT` can stop the model only between batches.
const LIMITED_BATCH_ROWS: usize = 32;

fn calls_model(expression: &Expr) -> bool {
    let is_call =
        |it: &Expr| matches!(it, Expr::ScalarFunction(call) if MODEL_FUNCTIONS.iter().any(|it| it.name == call.name()));
    expression.exists(|it| Ok(is_call(it))).unwrap_or(false)
}

/// In `a AND b`, DataFusion works out `b` for all rows unless `a` drops most of them. This makes two filters of it.
#[derive(Debug)]
struct ModelsLast;

impl OptimizerRule for ModelsLast {
    fn name(&self) -> &str {
        "models_last"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Filter(filter) = &plan else { return Ok(Transformed::no(plan)) };
        let (costly, cheap): (Vec<_>, Vec<_>) =
            split_conjunction(&filter.predicate).into_iter().cloned().partition(calls_model);
        let Some((costly, cheap)) = conjunction(costly).zip(conjunction(cheap)) else {
            return Ok(Transformed::no(plan));
        };
        let first = LogicalPlan::Filter(Filter::try_new(cheap, filter.input.clone())?);
        Ok(Transformed::yes(LogicalPlan::Filter(Filter::try_new(costly, Arc::new(first))?)))
    }
}

/// The model has threads of its own, so such a query has one partition.
pub fn sparing_models(frame: DataFrame) -> DataFrame {
    let (mut has_call, mut has_limit) = (false, false);
    let _ = frame.logical_plan().apply_with_subqueries(|node| {
        has_call |= node.expressions().iter().any(calls_model);
        // Below a sort, every row is needed anyway.
        has_limit |= matches!(node, LogicalPlan::Limit(limit) if !matches!(*limit.input, LogicalPlan::Sort(_)));
        Ok(TreeNodeRecursion::Continue)
    });
    if !has_call {
        return frame;
    }
    let (state, plan) = frame.into_parts();
    let rows = if has_limit { LIMITED_BATCH_ROWS } else { BATCH_ROWS };
    let config = state.config().clone().with_target_partitions(1).with_batch_size(rows);
    let state =
        SessionStateBuilder::new_from_existing(state).with_config(config.with_create_default_catalog_and_schema(false));
    DataFrame::new(state.with_optimizer_rule(Arc::new(ModelsLast)).build(), plan)
}
