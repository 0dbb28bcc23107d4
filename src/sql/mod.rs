//! DataFusion, with our views and functions, behind a blocking interface.

mod failures;
mod functions;
mod long_lists;
mod model_calls;
mod scan;
mod statements;
mod unreadable;
mod views;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{ScalarValue, TableReference};
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::{DataFrame, ParquetReadOptions, SQLOptions, SessionConfig, SessionContext, col};
use futures::StreamExt;
use rayon::prelude::*;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use crate::base::cancellation::Cancellation;
use crate::base::error::{AtPath, Error, Result};
use crate::io::table::entity_sets::is_entity_sets;
use crate::io::table::part::Part;
use crate::io::table::read::Table;
use crate::io::table::schema::{column_names, with_distinct_names};
use crate::io::table::stream::Stream;
use crate::io::table::widen::with_schema;
use failures::{damage_in, failure};
pub use functions::DEFINITIONS as FUNCTIONS;
pub use functions::models::{MODEL_FUNCTIONS, Models};
pub use statements::split_statements;
pub use views::{View, is_too_crowded};

/// The memory limit for augmentation queries. Past it, their sort spills to disk.
const ORDERED_MEMORY_BYTES: usize = 2 << 30;
const PARTITION_BYTES: usize = 256 << 20;
const LIMITED_BATCH_ROWS: usize = 1024;
/// A large stack, because DataFusion's planner is recursive and is built without optimisation.
/// Only the pages that a query reaches take memory.
const STACK_BYTES: usize = 512 << 20;

/// How often a running query checks for cancellation.
const TICK: Duration = Duration::from_millis(100);

pub struct Engine {
    runtime: Arc<Runtime>,
    session: SessionContext,
    cancellation: Cancellation,
    tables: Vec<String>,
    /// The files that DataFusion reads itself.
    handed_over: Vec<Part>,
}

pub struct Rows {
    pub schema: SchemaRef,
    pub batches: Stream<RecordBatch>,
}

impl Engine {
    /// Spreads each query over all cores. Past `memory_limit`, sorts and groups spill to disk.
    pub fn parallel(memory_limit: Option<u64>, cancellation: Cancellation) -> Result<Self> {
        let mut config = SessionConfig::new();
        let mut environment = RuntimeEnvBuilder::new();
        if let Some(bytes) = memory_limit.map(|bytes| bytes as usize) {
            // Each partition needs room to merge what it has spilled.
            let partitions = config.target_partitions().min(bytes / PARTITION_BYTES).max(1);
            config = config
                .with_target_partitions(partitions)
                .with_batch_size(LIMITED_BATCH_ROWS)
                .with_sort_spill_reservation_bytes(bytes / partitions / 8)
                .with_spill_compression(datafusion::config::SpillCompression::Lz4Frame);
            environment = environment.with_memory_pool(Arc::new(FairSpillPool::new(bytes)));
        }
        Self::new(config, environment, cancellation)
    }

    /// Runs each query in one partition, so that rows that are already in order need no sort.
    pub fn ordered(cancellation: Cancellation) -> Result<Self> {
        let environment = RuntimeEnvBuilder::new().with_memory_limit(ORDERED_MEMORY_BYTES, 1.0);
        Self::new(SessionConfig::new().with_target_partitions(1), environment, cancellation)
    }

    fn new(config: SessionConfig, environment: RuntimeEnvBuilder, cancellation: Cancellation) -> Result<Self> {
        // Only this dialect has lambdas, which editing a list of entities needs.
        let config = config.with_information_schema(true).set_str("datafusion.sql_parser.dialect", "duckdb");
        let environment = environment
            .with_max_temp_directory_size(u64::MAX)
            .build_arc()
            .map_err(|error| Error::engine("DataFusion", error))?;
        let session = SessionContext::new_with_config_rt(config, environment);
        functions::all().for_each(|function| session.register_udf(function));
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().thread_stack_size(STACK_BYTES).build();
        Ok(Self {
            runtime: Arc::new(runtime.map_err(|error| Error::engine("threads", error))?),
            session,
            cancellation,
            tables: Vec::new(),
            handed_over: Vec::new(),
        })
    }

    pub fn use_models(&self, models: Arc<dyn Models>) {
        functions::models::all(models).for_each(|function| self.session.register_udf(function));
    }

    /// For a table of entity sets, this also registers its views, with those of the columns `keep` that it has.
    pub fn register(&mut self, name: &str, table: &Table, keep: &[String]) -> Result<()> {
        if is_entity_sets(table) {
            let views = [View::Sentences, View::Mentions, View::Contexts, View::Entities];
            for (suffix, view) in ["sentences", "mentions", "contexts", "entities"].into_iter().zip(views) {
                self.add(&format!("{name}_{suffix}"), view.over(table, keep)?)?;
            }
        }
        // DataFusion's own Parquet reader is preferred: it skips the columns and row groups that a query does not
        // need.
        let is_uniform = table.parts.iter().all(|part| part.schema.fields() == table.schema.fields());
        if is_uniform && table.parts.iter().all(Part::is_plain_local_parquet) {
            table.parts.par_iter().try_for_each(Part::verify)?;
            self.handed_over.extend(table.parts.iter().cloned());
            let urls: Vec<_> = table.files().map(|file| url(&file.path)).collect::<Result<_>>()?;
            let frame = self.session.read_parquet(urls, ParquetReadOptions::new().file_extension(""));
            let unreadable = |error| failure(&table.path.display().to_string(), "give one Parquet table", &error);
            return self.add(name, self.runtime.block_on(frame).map_err(unreadable)?.into_view());
        }
        let all = table.common_schema()?;
        let is_readable = |field: &&FieldRef| table.unreadable().all(|it| it.column != *field.name());
        let schema = Arc::new(Schema::new(Vec::from_iter(all.fields().iter().filter(is_readable).cloned())));
        let source = table.clone();
        let provider = scan::streamed(schema.clone(), move || {
            let schema = schema.clone();
            let path = source.path.clone();
            Box::new(
                source
                    .batches(|_| true)
                    .map(move |batch| with_schema(&batch?, &schema).map_err(|fault| fault.at(path.display()))),
            )
        })?;
        let provider = unreadable::with_refusing_columns(&self.session, Arc::new(provider), table);
        self.add(name, provider.map_err(|error| Error::engine("DataFusion", error))?)
    }

    pub fn register_view(&mut self, name: &str, view: View, table: &Table) -> Result<()> {
        self.add(name, view.over(table, &[])?)
    }

    fn add(&mut self, name: &str, provider: Arc<dyn datafusion::catalog::TableProvider>) -> Result<()> {
        // SQL folds a name that is not quoted to lower case.
        let name = name.to_lowercase();
        let registered = self.session.register_table(TableReference::bare(name.as_str()), provider);
        registered.map_err(|error| failure(&format!("table {name}"), "give each table its own name", &error))?;
        self.tables.push(name);
        Ok(())
    }

    /// `place` names the query in errors.
    pub fn query(&self, sql: &str, place: &str) -> Result<Rows> {
        with_large_stack(|| self.query_here(sql, place))
    }

    fn query_here(&self, sql: &str, place: &str) -> Result<Rows> {
        // DataFusion accepts DuckDB's `FROM t`, but returns no columns for it, so `SELECT *` is added.
        let is_bare = sql.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("from"));
        let frame = match self.plan(sql, place)? {
            frame if is_bare && frame.schema().fields().is_empty() => self.plan(&format!("SELECT * {sql}"), place)?,
            frame => frame,
        };
        self.run(model_calls::sparing_models(keeping_order(frame)), place)
    }

    /// Binds `$seed`, checks that the result has `columns`, and sorts it by the first two.
    pub fn ordered_query(&self, sql: &str, place: &str, seed: i64, columns: &[&str]) -> Result<Rows> {
        with_large_stack(|| self.ordered_query_here(sql, place, seed, columns))
    }

    fn ordered_query_here(&self, sql: &str, place: &str, seed: i64, columns: &[&str]) -> Result<Rows> {
        let frame = self.plan(sql, place)?;
        let schema = frame.schema().as_arrow();
        if let Some(missing) = columns.iter().find(|name| schema.column_with_name(name).is_none()) {
            let problem = format!("the result has no `{missing}` among its columns ({})", column_names(schema));
            return Err(Error::invalid(place, problem, format!("select {}", columns.join(", "))));
        }
        let order = columns[..2].iter().map(|&name| col(name).sort(true, false)).collect();
        let frame = frame
            .with_param_values(HashMap::from([("seed", ScalarValue::from(seed))]))
            .and_then(|frame| frame.sort(order));
        self.run(frame.map_err(|error| failure(place, "the only parameter is $seed", &error))?, place)
    }

    fn plan(&self, sql: &str, place: &str) -> Result<DataFrame> {
        let remedy = match self.tables.is_empty() {
            true => "correct the query, and name its tables with -t NAME=PATH".to_owned(),
            false => format!("correct the query (tables: {})", self.tables.join(", ")),
        };
        statements::check_length(sql).map_err(|fault| fault.at(place))?;
        // COPY and INSERT would bypass our checks on outputs, and could overwrite an input.
        let options = SQLOptions::new().with_allow_dml(false);
        let planned = self.runtime.block_on(gner_pipe_planner::plan(&self.session, sql, options));
        planned.and_then(long_lists::without_estimates).map_err(|error| failure(place, &remedy, &error))
    }

    fn run(&self, frame: DataFrame, place: &str) -> Result<Rows> {
        let runtime = self.runtime.clone();
        let place = place.to_owned();
        let parts = self.handed_over.clone();
        let failed = move |error| {
            damage_in(&parts, &error).unwrap_or_else(|| failure(&place, "correct the query or its data", &error))
        };
        let mut stream = runtime.block_on(frame.execute_stream()).map_err(&failed)?;
        let schema = Arc::new(Schema::new(with_distinct_names(stream.schema().fields())));
        let named = schema.clone();
        let rename = move |batch: RecordBatch| {
            let options =
                RecordBatchOptions::new().with_row_count(Some(batch.num_rows())).with_match_field_names(false);
            Ok(RecordBatch::try_new_with_options(named.clone(), batch.columns().to_vec(), &options)?)
        };
        // A separate task lets the query run ahead while the caller handles a batch. Dropping the JoinSet aborts it.
        let (sender, mut receiver) = tokio::sync::mpsc::channel(2);
        let mut task = JoinSet::new();
        let forward = async move {
            while let Some(batch) = stream.next().await {
                if sender.send(batch).await.is_err() {
                    break;
                }
            }
        };
        task.spawn_on(forward, runtime.handle());
        let cancellation = self.cancellation.clone();
        let batches = std::iter::from_fn(move || {
            while !cancellation.is_requested() {
                match runtime.block_on(async { tokio::time::timeout(TICK, receiver.recv()).await }) {
                    Ok(Some(batch)) => return Some(batch.map_err(&failed).and_then(&rename)),
                    // The channel also closes if the task panics, which must not look like the end of the rows.
                    Ok(None) => {
                        return runtime
                            .block_on(task.join_next())?
                            .err()
                            .map(|error| Err(Error::engine("DataFusion", error)));
                    }
                    Err(_) => {}
                }
            }
            Some(Err(Error::Interrupted))
        });
        Ok(Rows { schema, batches: Box::new(batches) })
    }

    /// Each table and view that can be queried now, with its columns.
    pub fn tables(&self) -> Vec<(String, SchemaRef)> {
        let schema = self.session.catalog("datafusion").and_then(|catalog| catalog.schema("public"));
        let mut names = schema.map(|schema| schema.table_names()).unwrap_or_default();
        names.sort();
        let describe = |name: String| {
            let provider = self.runtime.block_on(self.session.table_provider(TableReference::bare(name.as_str())));
            Some((name, provider.ok()?.schema()))
        };
        names.into_iter().filter_map(describe).collect()
    }

    pub fn function_names(&self) -> BTreeSet<String> {
        let state = self.session.state();
        let names = state.scalar_functions().keys().chain(state.higher_order_functions().keys());
        names.chain(state.aggregate_functions().keys()).chain(state.window_functions().keys()).cloned().collect()
    }
}

fn with_large_stack(plan: impl FnOnce() -> Result<Rows> + Send) -> Result<Rows> {
    std::thread::scope(|scope| {
        let planner = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, plan);
        planner
            .map_err(|error| Error::engine("threads", error))?
            .join()
            .unwrap_or_else(|it| std::panic::resume_unwind(it))
    })
}

/// Runs a query in one partition unless it sorts, groups, deduplicates or has a window function. Its rows then keep
/// the table's order, as users expect.
fn keeping_order(frame: DataFrame) -> DataFrame {
    let (mut state, plan) = frame.into_parts();
    let reorders = |node: &LogicalPlan| {
        use LogicalPlan::{Aggregate, Distinct, Sort, Window};
        Ok(matches!(node, Aggregate(_) | Distinct(_) | Sort(_) | Window(_)))
    };
    if !plan.exists(reorders).unwrap_or(true) {
        state.config_mut().options_mut().execution.target_partitions = 1;
    }
    DataFrame::new(state, plan)
}

/// Given a plain path, DataFusion would read `[` and `*` in it as a pattern.
fn url(path: &Path) -> Result<String> {
    let real = path.canonicalize().at(path)?;
    let url = url::Url::from_file_path(&real)
        .map_err(|()| Error::invalid(path.display(), "not a usable path", "rename it"))?;
    Ok(url.into())
}
