//! What is known about a Rust type at compile time.

/// The facts about a type that the modelling rules ask for.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    form: Form,
    pub(crate) is_optional: bool,
    /// Durations have no order, so a type that holds one cannot be a key.
    pub(crate) has_duration: bool,
    /// Equal values can have different JSON, so a type that holds some cannot be searched for by its bytes.
    pub(crate) has_json: bool,
    /// `==` is wrong for floats: it tells a NaN from itself, and not -0.0 from 0.0.
    pub(crate) has_float: bool,
    /// Whether it is one of the Rust maps itself, so that a delta can reach its entries.
    pub(crate) has_entries: bool,
    /// Why no column can have this type.
    pub(crate) flaw: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Scalar,
    Counter,
    ListOrSet,
    Map,
    Udt,
}

impl Shape {
    pub(crate) const SCALAR: Self = Self::of(Form::Scalar);
    pub(crate) const FLOAT: Self = Self { has_float: true, ..Self::SCALAR };
    pub(crate) const COUNTER: Self = Self::of(Form::Counter);
    pub(crate) const DURATION: Self = Self { has_duration: true, ..Self::SCALAR };
    #[cfg(feature = "json")]
    pub(crate) const JSON: Self = Self { has_json: true, ..Self::SCALAR };
    pub(crate) const UDT: Self = Self::of(Form::Udt);

    const fn of(form: Form) -> Self {
        Self {
            form,
            is_optional: false,
            has_duration: false,
            has_json: false,
            has_float: false,
            has_entries: matches!(form, Form::Map),
            flaw: None,
        }
    }

    /// The shape of a type that is stored as this one.
    pub const fn wrapped(self) -> Self {
        Self { has_entries: false, ..self }
    }

    pub(crate) const fn option(inner: Self) -> Self {
        Self { is_optional: true, ..inner.wrapped() }
            .flawed_if(inner.is_optional, "`Some(None)` would read back as `None`; use one `Option`, or an enum")
            .flawed_if(inner.is_counter(), "a counter is never null, but reads as 0; remove the `Option`")
    }

    pub(crate) const fn list(item: Self) -> Self {
        Self::of(Form::ListOrSet).with_element(item)
    }

    pub(crate) const fn set(item: Self) -> Self {
        Self::of(Form::ListOrSet).with_sorted_element(item)
    }

    pub(crate) const fn map(key: Self, value: Self) -> Self {
        Self::of(Form::Map).with_sorted_element(key).with_element(value)
    }

    /// Adds a part that may be null: a field of a tuple or a user-defined type.
    pub(crate) const fn with_field(mut self, field: Self) -> Self {
        self.has_duration |= field.has_duration;
        self.has_json |= field.has_json;
        self.has_float |= field.has_float;
        if self.flaw.is_none() {
            self.flaw = field.flaw;
        }
        self.flawed_if(field.is_counter(), "a `Counter` must be a column of its own; use `i64` inside another type")
    }

    pub(crate) const fn with_element(self, element: Self) -> Self {
        self.with_field(element)
            .flawed_if(element.is_optional, "a collection or vector cannot hold nulls; remove the inner `Option`")
    }

    const fn with_sorted_element(self, element: Self) -> Self {
        self.with_element(element).flawed_if(
            element.has_duration,
            "a duration has no order, so it cannot be in a set or a map's key; store a number of milliseconds",
        )
    }

    pub(crate) const fn flawed_if(mut self, is_flawed: bool, flaw: &'static str) -> Self {
        if is_flawed && self.flaw.is_none() {
            self.flaw = Some(flaw);
        }
        self
    }

    pub(crate) const fn is_counter(self) -> bool {
        matches!(self.form, Form::Counter)
    }

    pub(crate) const fn is_collection(self) -> bool {
        matches!(self.form, Form::ListOrSet | Form::Map)
    }

    pub(crate) const fn is_map(self) -> bool {
        matches!(self.form, Form::Map)
    }

    pub(crate) const fn is_udt(self) -> bool {
        matches!(self.form, Form::Udt)
    }

    /// Whether a null reads as a value of the type.
    pub(crate) const fn reads_null(self) -> bool {
        self.is_optional || self.is_collection() || self.is_counter()
    }
}
