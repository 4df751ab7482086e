# fitgrade on Linux, for a Mac or a Windows laptop. docs/container.md has the two commands.
FROM python:3.12-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends libseccomp2 socat \
    && rm -rf /var/lib/apt/lists/*

# Python stays on the container's own disk, since Landlock may deny all of a shared folder.
# REQUIREMENTS adds what a course of your own needs, as in "statsmodels seaborn".
ARG REQUIREMENTS=""
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
COPY exercises /source/exercises
COPY graders /source/graders
COPY reference /source/reference
RUN pip install --no-cache-dir /source $REQUIREMENTS && rm -r /source

# A checkout on Windows may have given the script other line ends.
COPY container/grade-and-review /usr/local/bin/
RUN sed -i 's/\r$//' /usr/local/bin/grade-and-review

WORKDIR /work
EXPOSE 8642
ENTRYPOINT ["bash", "/usr/local/bin/grade-and-review"]
