"""A process that makes calls for another, and is replaced when it crashes or hangs."""

import multiprocessing


class LostWorkerError(Exception):
    pass


def serve(connection):
    while True:
        function, arguments = connection.recv()
        connection.send(function(*arguments))


class Worker:
    def __init__(self):
        self.process = None

    def call(self, seconds, function, *arguments):
        if self.process is None:
            # A device does not survive a fork.
            context = multiprocessing.get_context("spawn")
            self.connection, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(theirs,), daemon=True)
            self.process.start()
            theirs.close()
        process = self.process
        try:
            self.connection.send((function, arguments))
            if self.connection.poll(seconds):
                return self.connection.recv()
        except EOFError, ConnectionError:
            process.join()
            self.stop()
            raise LostWorkerError(f"crash: exit status {process.exitcode}") from None
        self.stop()
        raise LostWorkerError(f"hang: no answer in {seconds:.0f} s")

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.process = None
