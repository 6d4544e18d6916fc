//! The notation of the library's signatures.
//!
//! Overloads are separated by `;`, as in `"(vector x, int n) -> matrix; (T x) -> T"`. Each argument
//! is a type and, optionally, a name for the manual. An int is accepted wherever a real is, and
//! `data` before a type demands an argument that no parameter affects. Besides the language's own
//! types (`array[,] real`, `tuple(matrix, vector)`) there are:
//!
//! | written | stands for |
//! | --- | --- |
//! | `vector\|row_vector` | either, for any list of types; also `array[] int\|real` for two arrays |
//! | `reals` | `real`, `vector`, `row_vector` or `array[] real` |
//! | `ints` | `int` or `array[] int` |
//! | `vectors` | `vector`, `row_vector`, or an `array[]` of either |
//! | `array[...] X` | `X` under any number of array dimensions, or none |
//! | `T` | any type, the same at each mention after promotion; also as in `array[] T` |
//! | `T:vector\|matrix` | the same, limited to these types at its first mention |
//! | `each` | `real`, `vector`, `row_vector` or `matrix`, or arrays of them to any depth. Several `each` arguments are scalars or have the same type, except that an array of ints may stand beside any container with as many dimensions. As a result: that type, of reals |
//! | `each_int` | like `each`, but only ints and their arrays; as a result, the same form with ints |
//! | `draws`, `int_draws` | as a result: a scalar if every argument is one, else an `array[]` |
//! | `vector_draws` | as a result: `array[] vector` if a `vectors` argument is an array, else `vector` |
//! | `function`, `...` | a user's function and its extra arguments, which the checker types by name |
//!
//! The overload with the fewest promotions wins, and among those the first.
