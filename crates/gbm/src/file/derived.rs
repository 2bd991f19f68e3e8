//! Between derived features and their stored form.

use super::real::Real;
use super::stored;
use crate::{Calendar, Derivation, Derived, ModelError, Operation};

pub(super) fn store_derived(derived: &Derived) -> stored::Derived {
    let (name, inputs) = (derived.name().to_owned(), derived.inputs().to_vec());
    let lookup = match derived.derivation() {
        Derivation::Lookup(lookup) => lookup,
        Derivation::Calendar(calendar) => {
            let Calendar { part, offsets } = calendar.clone();
            return stored::Derived::Calendar { name, input: inputs[0], part, offsets };
        }
        Derivation::Arithmetic(arithmetic) => {
            let operations = arithmetic.operations().iter().map(store_operation).collect();
            let shares = arithmetic.shares().iter().copied().map(Real).collect();
            return stored::Derived::Arithmetic { name, inputs, operations, shares };
        }
    };
    let entries = lookup.entries().map(|(key, value)| (key.to_vec(), Real(value))).collect();
    let default = Real(lookup.default_value());
    match lookup.unknown_code() {
        Derived::MISSING => stored::Derived::Lookup { name, inputs, entries, default },
        _ => stored::Derived::LookupWithUnknown { name, inputs, entries, default },
    }
}

pub(super) fn restore_derived(derived: stored::Derived) -> Result<Derived, ModelError> {
    let floats = |entries: Vec<(_, Real)>| entries.into_iter().map(|(key, value)| (key, value.0));
    match derived {
        stored::Derived::Lookup { name, inputs, entries, default } => {
            Derived::new(name, inputs, floats(entries), default.0)
        }
        stored::Derived::LookupWithUnknown { name, inputs, entries, default } => {
            Derived::new(name, inputs, floats(entries), default.0).map(Derived::telling_unknown)
        }
        stored::Derived::Calendar { name, input, part, offsets } => {
            Derived::calendar(name, input, Calendar { part, offsets })
        }
        stored::Derived::Arithmetic { name, inputs, operations, shares } => {
            let operations = operations.into_iter().map(restore_operation).collect();
            Derived::arithmetic(name, inputs, operations, shares.iter().map(|it| it.0).collect())
        }
    }
}

fn store_operation(operation: &Operation) -> stored::Operation {
    match *operation {
        Operation::Input(place) => stored::Operation::Input(place),
        Operation::Number(number) => stored::Operation::Number(Real(number)),
        Operation::Add => stored::Operation::Add,
        Operation::Subtract => stored::Operation::Subtract,
        Operation::Multiply => stored::Operation::Multiply,
        Operation::Divide => stored::Operation::Divide,
    }
}

fn restore_operation(operation: stored::Operation) -> Operation {
    match operation {
        stored::Operation::Input(place) => Operation::Input(place),
        stored::Operation::Number(number) => Operation::Number(number.0),
        stored::Operation::Add => Operation::Add,
        stored::Operation::Subtract => Operation::Subtract,
        stored::Operation::Multiply => Operation::Multiply,
        stored::Operation::Divide => Operation::Divide,
    }
}
