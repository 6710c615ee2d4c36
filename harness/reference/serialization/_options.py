"""The fields of `tf.saved_model.SaveOptions`, which differ from one release to the next."""

import tensorflow as tf

from harness.reference._unsupported import refuse

_HONOURED = {
    "experimental_custom_gradients",
    "experimental_debug_stripper",
    "experimental_io_device",
    "experimental_skip_saver",
    "experimental_variable_policy",
    "extra_tags",
    "function_aliases",
    "namespace_whitelist",
    "save_debug_info",
}


def checked_options(options: tf.saved_model.SaveOptions | None) -> tf.saved_model.SaveOptions:
    """Return `options`, or the defaults in the place of None.

    Raises:
        TypeError: `options` is something else.
        NotImplementedError: A field that this writer does not act on is not at its default.
    """
    defaults = tf.saved_model.SaveOptions()
    if options is None:
        return defaults
    if not isinstance(options, tf.saved_model.SaveOptions):
        raise TypeError(f"options is a {type(options).__name__}. Give a tf.saved_model.SaveOptions, or None.")
    for field in defaults.__slots__:
        if field not in _HONOURED and getattr(options, field) != getattr(defaults, field):
            refuse(f"The option {field}", "Leave it at its default, or write this model with tf.saved_model.save.")
    return options
