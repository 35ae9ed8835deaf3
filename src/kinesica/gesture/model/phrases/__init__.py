"""The default kind of generator, which performs with the speaker's own phrases of motion."""
