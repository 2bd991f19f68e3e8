//! The tallyboost command.
