"""From files of speech to files of animation: cues, folders of lines, and the outputs."""
