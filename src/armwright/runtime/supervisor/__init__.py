"""The supervisor: all that lies between the inputs and a driver."""
