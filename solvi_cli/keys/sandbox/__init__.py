"""Running a candidate program against its tests, where it can do no harm and cannot cheat.

    solvi (client) -> server -> supervisor -+-> the tests' process   (testing)
                                            +-> the candidate's      (candidate)

The server is one small interpreter with no environment, which forks a supervisor for each job.
Both of its children are confined (landlock, seccomp). The candidate's process never holds the tests
or the report: it only answers the calls that the tests make (channel).
"""

GAVE_UP = 70  # the exit status of a process that cannot send or read a message
