"""Serves clips in a loop with GStreamer's RTSP server. It needs the distribution's Python, which has `gi`.

The settings come as JSON on standard input: see camera_servers.py.
"""

import json
import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

from coded_video import TICKS_PER_SECOND, coded_frames, looped  # noqa: E402
from flight_logs import klv_packet, latitude_of  # noqa: E402

LOOPBACK = "127.0.0.1"
ROLE = "viewer"


def nanoseconds(ticks):
    return ticks * Gst.SECOND // TICKS_PER_SECOND


def feed(_factory, media, clips):
    frames = looped(clips)

    def push(source, _bytes):
        frame = next(frames)
        buffer = Gst.Buffer.new_wrapped(frame.data)
        buffer.pts = nanoseconds(frame.shown)
        buffer.duration = nanoseconds(frame.duration)
        source.emit("push-buffer", buffer)

    media.get_element().get_by_name("source").connect("need-data", push)


def feed_klv(_factory, media, clips):
    frames = enumerate(looped(clips))

    def push(source, _bytes):
        number, frame = next(frames)
        buffer = Gst.Buffer.new_wrapped(klv_packet(latitude_of(number)))
        buffer.pts = nanoseconds(frame.due)
        source.emit("push-buffer", buffer)

    media.get_element().get_by_name("klv").connect("need-data", push)


def make_factory(paths, udp, klv):
    clips = [coded_frames(path) for path in paths]
    codec = {"h264": "h264", "hevc": "h265"}[clips[0][0].codec]
    factory = GstRtspServer.RTSPMediaFactory()
    klv_track = "appsrc name=klv format=time caps=meta/x-klv,parsed=true ! rtpklvpay name=pay1 pt=97"
    factory.set_launch(
        f"( appsrc name=source format=time caps=video/x-{codec},stream-format=byte-stream,alignment=au"
        f" ! rtp{codec}pay name=pay0 pt=96 {klv_track if klv else ''} )"
    )
    factory.connect("media-configure", feed, clips)
    if klv:
        factory.connect("media-configure", feed_klv, clips)
    factory.set_protocols(GstRtsp.RTSPLowerTrans.UDP if udp else GstRtsp.RTSPLowerTrans.TCP)
    addresses = GstRtspServer.RTSPAddressPool()  # Without it, UDP ports are opened on every interface.
    addresses.add_range(LOOPBACK, LOOPBACK, 20_000, 30_000, 0)
    factory.set_address_pool(addresses)
    permissions = GstRtspServer.RTSPPermissions()
    for permission in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role(ROLE, permission, True)
    factory.set_permissions(permissions)
    return factory


def make_auth(user, password, digest):
    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", ROLE)
    auth = GstRtspServer.RTSPAuth()
    if digest:
        auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
        auth.add_digest(user, password, token)
    else:
        auth.add_basic(GstRtspServer.RTSPAuth.make_basic(user, password), token)
    return auth


def main():
    settings = json.load(sys.stdin)
    Gst.init(None)
    server = GstRtspServer.RTSPServer(address=LOOPBACK, service=str(settings["port"]))
    for name, paths in settings["streams"].items():
        server.get_mount_points().add_factory(
            f"/{name}", make_factory(paths, settings["udp"], settings["klv"])
        )
    if settings["login"]:
        server.set_auth(make_auth(**settings["login"]))
    if not server.attach(None):
        sys.exit("cannot listen")
    print("listening", file=sys.stderr, flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
