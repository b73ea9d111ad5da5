FROM python:3.15-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/paystate \
    && pip --python /opt/paystate/bin/python install --no-cache-dir --constraint requirements.lock .

FROM python:3.15-slim
COPY --from=build /opt/paystate /opt/paystate
ENV PATH=/opt/paystate/bin:$PATH
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["paystate"]
CMD ["serve", "--host", "0.0.0.0"]
