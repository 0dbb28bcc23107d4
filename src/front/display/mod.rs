//! Progress, tables and figures as people and programs see them. No other code prints.

pub mod changes;
pub mod damage;
pub mod findings;
pub mod highlight;
pub mod scores;
pub mod tables;
pub mod terminal;
