"""Reading and writing files safely, and the record of the files that a piece of work has read.

`reading` enforces size limits and the app's folder, and notes each file in the `input_record`.
`writing` writes atomically, and refuses to overwrite a recorded input. `encoders` prepares JSON and
XML, and `installed` tells a library's files from a user's.
"""

__all__: list[str] = []
