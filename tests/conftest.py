import signal

# A run that a shell started in the background ignores Ctrl-C, so the tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
