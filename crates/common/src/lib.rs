//! What hmcc's tables, runs and pages share: the error type, the wording of messages, and files
//! that are written whole and no more readable than the data that they reveal.

#![warn(missing_docs)]

pub mod access;
pub mod error;
pub mod files;
pub mod json;
pub mod message;
pub mod words;
