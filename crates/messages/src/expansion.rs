//! What [`message!`](crate::message) expands to.
//!
//! The formatter writes text to a [`Builder`] in order. When an argument with options has its turn,
//! it writes nothing, and adds its pieces to the same builder. So no text is ever searched for marks.

use std::cell::RefCell;
use std::fmt;

use crate::{Message, Piece, ToMessage};

#[derive(Default)]
pub struct Builder(RefCell<Message>);

impl Builder {
    pub fn write(mut self: &Self, text: fmt::Arguments<'_>) {
        fmt::write(&mut self, text).expect("a Display implementation failed");
    }

    pub fn finish(self) -> Message {
        self.0.into_inner()
    }
}

impl fmt::Write for &Builder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().push(Piece::Text(text.into()));
        Ok(())
    }
}

pub struct Insertion<'b>(Message, &'b Builder);

impl fmt::Display for Insertion<'_> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(Message(pieces), Builder(whole)) = self;
        pieces.iter().for_each(|piece| whole.borrow_mut().push(piece.clone()));
        Ok(())
    }
}

/// A positional argument. Method resolution tries [`AsMessage`] on it first, since the receiver of
/// [`AsText`] needs one more reference.
pub struct Argument<'a, T: ?Sized>(pub &'a T);

pub trait AsMessage {
    fn place<'b>(&self, builder: &'b Builder) -> Insertion<'b>;
}

impl<T: ToMessage + ?Sized> AsMessage for Argument<'_, T> {
    fn place<'b>(&self, builder: &'b Builder) -> Insertion<'b> {
        Insertion(self.0.to_message(), builder)
    }
}

pub trait AsText<'a, T: ?Sized> {
    fn place(&self, _: &Builder) -> &'a T;
}

impl<'a, T: ?Sized> AsText<'a, T> for &Argument<'a, T> {
    fn place(&self, _: &Builder) -> &'a T {
        self.0
    }
}
