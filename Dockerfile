FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/snip
ENV PATH=/opt/snip/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/requirements.lock
COPY requirements.lock ./
# PyPI's build of PyTorch would bring gigabytes of CUDA.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY . .
RUN pip install .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home snip && install -d -o snip -g snip /cache
COPY --from=build /opt/snip /opt/snip
ENV PATH=/opt/snip/bin:$PATH SNIP_CACHE=/cache/snip HF_HOME=/cache/huggingface
USER 10001
WORKDIR /home/snip
VOLUME /cache
EXPOSE 8000
# The first start downloads and converts the model.
HEALTHCHECK --interval=15s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["snip"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
