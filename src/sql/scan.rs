//! Presents one of our streams of batches to DataFusion as a table.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::common::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::streaming::PartitionStream;

use crate::base::error::{Error, Result};
use crate::io::table::stream::Stream;

struct Scan {
    schema: SchemaRef,
    read: Arc<dyn Fn() -> Stream<RecordBatch> + Send + Sync>,
}

impl std::fmt::Debug for Scan {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("Scan")
    }
}

impl PartitionStream for Scan {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, task: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema.clone(), 2);
        let sender = stream.tx();
        let read = self.read.clone();
        let most_rows = task.session_config().batch_size();
        stream.spawn_blocking(move || {
            for batch in read() {
                let batch = batch.map_err(|error| DataFusionError::External(Box::new(error)))?;
                let slice = |first: usize| batch.slice(first, most_rows.min(batch.num_rows() - first));
                if (0..batch.num_rows()).step_by(most_rows).any(|first| sender.blocking_send(Ok(slice(first))).is_err())
                {
                    break;
                }
            }
            Ok(())
        });
        stream.build()
    }
}

pub fn streamed(
    schema: SchemaRef,
    read: impl Fn() -> Stream<RecordBatch> + Send + Sync + 'static,
) -> Result<StreamingTable> {
    let scan = Scan { schema: schema.clone(), read: Arc::new(read) };
    StreamingTable::try_new(schema, vec![Arc::new(scan)]).map_err(|error| Error::engine("DataFusion", error))
}
