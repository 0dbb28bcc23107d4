//! Dates and amounts, from their mentions.

use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Decimal128Array, StructArray};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Date32Type, Fields};

use crate::base::error::{Fault, quoted};
use crate::io::table::columns::{string_at, strings};
use crate::io::table::schema::optional;
use crate::ner::values::{self, AMOUNT_DECIMALS, DateOrder};

const DECIMAL: DataType = DataType::Decimal128(DECIMAL128_MAX_PRECISION, AMOUNT_DECIMALS as i8);

pub fn amount_fields() -> Fields {
    vec![optional("value", DECIMAL), optional("currency", DataType::Utf8)].into()
}

pub fn parse_date(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    let parse = |row| {
        let order = match arguments.get(1).and_then(|orders| string_at(orders, row)) {
            None => None,
            Some(order) if order.eq_ignore_ascii_case("dmy") => Some(DateOrder::DayFirst),
            Some(order) if order.eq_ignore_ascii_case("mdy") => Some(DateOrder::MonthFirst),
            Some(other) => return Err(Fault::new(format!("unknown order {}", quoted(other)), "use 'dmy' or 'mdy'")),
        };
        Ok(string_at(&arguments[0], row)
            .and_then(|text| values::parse_date(text, order))
            .map(Date32Type::from_naive_date))
    };
    Ok(Arc::new((0..arguments[0].len()).map(parse).collect::<Result<Date32Array, _>>()?))
}

pub fn parse_amount(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    let amounts =
        Vec::from_iter((0..arguments[0].len()).map(|row| values::parse_amount(string_at(&arguments[0], row)?)));
    let values = Decimal128Array::from_iter(amounts.iter().map(|amount| amount.as_ref().map(|it| it.value)));
    let values: ArrayRef = Arc::new(values.with_data_type(DECIMAL));
    let currencies = strings(amounts.iter().map(|amount| amount.as_ref().and_then(|it| it.currency.as_deref())));
    let nulls = values.nulls().cloned();
    Ok(Arc::new(StructArray::new(amount_fields(), vec![values, currencies], nulls)))
}
