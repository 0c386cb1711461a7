"""Running a part of Armwright in a child process, and talking to it."""
